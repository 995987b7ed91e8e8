package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/internal/arguments"
)

// caller is the agent behind one call. Nothing of it outlives the request.
type caller struct {
	desk   *desk.Desk
	agent  string
	result json.RawMessage // of its tool, once that has succeeded
	// connected ends when the client has gone, and serving when the server shuts down. They only
	// end waits: a command runs to its end, so that a retry finds it done.
	connected, serving context.Context
}

// waiting returns a context for a wait, which also ends when the client goes or the server stops.
func (c *caller) waiting(most time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(c.connected, most)
	stop := context.AfterFunc(c.serving, cancel)
	return ctx, func() { stop(); cancel() }
}

// effect is what a tool may do, which hosts use to decide when to ask their user.
type effect int

const (
	reads effect = iota
	withdraws
	pays
)

// tool is what a model reads about a tool, and the translation of its call for the desk.
type tool struct {
	mcp.Tool
	run func(context.Context, *caller, json.RawMessage) (json.RawMessage, error)
}

// define makes a tool that takes the fields of A. Every tool must be safe to repeat.
func define[A, R any](name, title string, does effect, description string, run func(context.Context, *caller, A) (R, error)) tool {
	shape := arguments.Of[A]()
	schema, _ := json.Marshal(shape.Schema) // a Schema holds nothing that JSON cannot
	return tool{
		Tool: mcp.Tool{
			Name: name, Description: description, RawInputSchema: schema,
			Annotations: mcp.ToolAnnotation{
				Title: title, ReadOnlyHint: new(does == reads), DestructiveHint: new(does != reads),
				IdempotentHint: new(true), OpenWorldHint: new(does == pays),
			},
		},
		run: func(ctx context.Context, c *caller, raw json.RawMessage) (json.RawMessage, error) {
			args, err := shape.Decode(raw)
			if err != nil {
				return nil, err
			}
			result, err := run(ctx, c, args)
			if err != nil {
				return nil, err
			}
			return encode(result)
		},
	}
}

// newServer offers the tools, and has answer produce each call's JSON.
func newServer(version string, tools []tool, answer func(context.Context, *tool, json.RawMessage) (json.RawMessage, error), options ...server.ServerOption) *server.MCPServer {
	s := server.NewMCPServer("mandate", version, append(options, server.WithToolCapabilities(false), server.WithInstructions(instructions))...)
	for _, t := range tools {
		s.AddTool(t.Tool, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			body, err := answer(ctx, &t, request.Params.RawArguments)
			if err != nil {
				body = refusal(err)
			}
			// Clients show the model one of the two, so both hold everything.
			return &mcp.CallToolResult{
				Content: []mcp.Content{mcp.NewTextContent(string(body))}, RawStructuredContent: body, IsError: err != nil,
			}, nil
		})
	}
	return s
}

// refusal encodes an error. The cause of an internal one may name files, so it goes only to the log.
func refusal(err error) json.RawMessage {
	cause := domain.AsError(err)
	if cause.Code == domain.Internal {
		slog.Error("an MCP call failed", "error", err)
		cause.Message = "the desk failed to answer, and its log has the cause: tell the owner. Repeating the call with the same operationId is safe"
	}
	body, _ := encode(cause) // two strings
	return body
}

// encode leaves & < > as they are, since a model reads the text as it stands.
func encode[T any](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
