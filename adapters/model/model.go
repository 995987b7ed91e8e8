// Package model talks to an OpenAI-compatible chat endpoint. The API key is in nothing that it returns.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
)

// Unavailable is the code of every failure to get a turn from the model.
const Unavailable domain.Code = "MODEL_UNAVAILABLE"

const (
	replyTimeout  = 5 * time.Minute // of one attempt; local models are slow
	retries       = 2
	maxReplyBytes = 1 << 20
	maxComplaint  = 300 // characters of an endpoint's error
	// shortestSecret keeps a stand-in key, such as "ollama", from being cut out of ordinary text.
	shortestSecret = 8
	// extraMember is where Gemini puts a signature, without which it refuses the next turn.
	extraMember = "extra_content"
)

// Conversation is all that a model is shown.
type Conversation struct {
	Rules, Task string
	Functions   []Function
	Exchanges   []Exchange
}

// Function is something that the model may call.
type Function struct {
	Name, Description string
	Parameters        Schema
}

// Schema is the part of JSON Schema that every provider accepts.
type Schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *Schema           `json:"items,omitempty"`
	Properties  map[string]Schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
}

// Exchange is a turn and what came of it: one result for each call, or one remark if it made none.
type Exchange struct {
	Turn    domain.Turn
	Results []string
}

// Client asks one model at one endpoint.
type Client struct {
	Name string
	key  string
	chat openai.ChatCompletionService
}

// New makes a client. It does not connect yet.
func New(settings config.Model) (*Client, error) {
	baseURL, key, err := settings.Endpoint()
	if err != nil {
		return nil, err
	}
	options := []option.RequestOption{
		option.WithBaseURL(baseURL), option.WithHTTPClient(&http.Client{Transport: bounded{}, CheckRedirect: stay}),
		option.WithMaxRetries(retries), option.WithRequestTimeout(replyTimeout),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	// Unlike openai.NewClient, the bare service has no default endpoint and reads no OPENAI_ variable.
	return &Client{Name: settings.Name, key: key, chat: openai.NewChatCompletionService(options...)}, nil
}

// stay follows no redirect, since the request holds the key.
func stay(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

type bounded struct{}

func (bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

// Next asks for the model's next turn.
func (c *Client) Next(ctx context.Context, conversation *Conversation) (domain.Turn, error) {
	request := openai.ChatCompletionNewParams{Model: c.Name, Messages: conversation.messages()}
	for _, f := range conversation.Functions {
		parameters := openai.FunctionParameters{"type": f.Parameters.Type, "properties": f.Parameters.Properties}
		if len(f.Parameters.Required) > 0 {
			parameters["required"] = f.Parameters.Required
		}
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: f.Name, Description: openai.String(f.Description), Parameters: parameters,
		}))
	}
	var response *http.Response
	completion, err := c.chat.New(ctx, request, option.WithResponseInto(&response))
	switch {
	case ctx.Err() != nil:
		return domain.Turn{}, context.Cause(ctx)
	case err != nil || completion == nil || len(completion.Choices) == 0:
		return domain.Turn{}, domain.Errorf(Unavailable, "model %s gave no answer: %s", c.Name, c.explain(err, response))
	}
	message := completion.Choices[0].Message
	turn := domain.Turn{Text: c.scrub(cmp.Or(message.Content, message.Refusal))}
	for i, call := range message.ToolCalls {
		var members map[string]json.RawMessage
		_ = json.Unmarshal([]byte(call.RawJSON()), &members) // the library has read it as an object
		turn.Calls = append(turn.Calls, domain.ToolCall{
			ID:   cmp.Or(c.scrub(call.ID), fmt.Sprintf("call_%d_%d", len(conversation.Exchanges), i)),
			Tool: c.scrub(call.Function.Name), Arguments: c.scrub(call.Function.Arguments), Extra: c.scrub(string(members[extraMember])),
		})
	}
	return turn, turn.Validate()
}

func (c *Conversation) messages() []openai.ChatCompletionMessageParamUnion {
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(c.Rules), openai.UserMessage(c.Task)}
	for _, exchange := range c.Exchanges {
		turn := exchange.Turn
		if len(turn.Calls) == 0 {
			messages = append(messages, openai.AssistantMessage(cmp.Or(turn.Text, "(nothing)")), openai.UserMessage(exchange.Results[0]))
			continue
		}
		said := &openai.ChatCompletionAssistantMessageParam{}
		if turn.Text != "" {
			said.Content.OfString = openai.String(turn.Text)
		}
		messages = append(messages, openai.ChatCompletionMessageParamUnion{OfAssistant: said})
		for i, call := range turn.Calls {
			echo := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.ID}
			if echo.Function.Name, echo.Function.Arguments = call.Tool, call.Arguments; !json.Valid([]byte(call.Arguments)) {
				echo.Function.Arguments = "{}" // servers refuse a conversation that holds their own broken JSON
			}
			if json.Valid([]byte(call.Extra)) {
				echo.SetExtraFields(map[string]any{extraMember: json.RawMessage(call.Extra)})
			}
			said.ToolCalls = append(said.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: echo})
			messages = append(messages, openai.ToolMessage(exchange.Results[i], call.ID))
		}
	}
	return messages
}

// explain names a failure without the endpoint's URL, which may hold a key as well.
func (c *Client) explain(err error, response *http.Response) string {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return fmt.Sprintf("its reply is over %d KiB", maxReplyBytes>>10)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return c.scrub(failed.Err.Error())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprint("it took more than ", replyTimeout)
	}
	if response == nil || response.StatusCode/100 == 2 {
		return "its reply is not a chat completion: check base_url under [model]"
	}
	body, _ := io.ReadAll(response.Body) // the status alone will do
	complaint := string(body)
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		complaint = cmp.Or(refusal.Message, complaint)
	}
	return fmt.Sprintf("status %d; check [model] in %s: %.*s", response.StatusCode, config.FileName, maxComplaint, domain.Visible(c.scrub(complaint)))
}

// scrub takes the key out of what the endpoint says: some repeat it when they refuse it.
func (c *Client) scrub(text string) string {
	if len(c.key) >= shortestSecret {
		text = strings.ReplaceAll(text, c.key, "(hidden)")
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
