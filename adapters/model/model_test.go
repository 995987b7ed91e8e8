package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/model"
	"github.com/mandate-desk/mandate/domain"
)

const key = "sk-test-0123456789"

func connect(t *testing.T, apiKey string, serve http.HandlerFunc) *model.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Should-Retry", "false")
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	settings, err := config.Parse(fmt.Sprintf("[model]\nname = 'm'\nbase_url = '%s/v1'\napi_key = '%s'", server.URL, apiKey))
	if err != nil {
		t.Fatal(err)
	}
	client, err := model.New(settings.Model)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestACallGoesBackWithItsSignatureAndItsResult(t *testing.T) {
	requests := make(chan string, 2)
	client := connect(t, key, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + string(body)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"your key is %s","tool_calls":[{"type":"function",
			"function":{"name":"price","arguments":"{broken"},"extra_content":{"google":{"thought_signature":"c2ln"}}}]}}]}`, key)
	})
	conversation := &model.Conversation{Rules: "r", Task: "t", Functions: []model.Function{{Name: "price", Parameters: model.Schema{
		Type: "object", Properties: map[string]model.Schema{"coin": {Type: "string"}},
	}}}}
	turn, err := client.Next(t.Context(), conversation)
	if err != nil || turn.Text != "your key is (hidden)" || len(turn.Calls) != 1 {
		t.Fatalf("%+v, %v", turn, err)
	}
	conversation.Exchanges = []model.Exchange{{Turn: turn, Results: []string{"refused"}}}
	if _, err := client.Next(t.Context(), conversation); err != nil {
		t.Fatal(err)
	}
	<-requests
	second := <-requests
	for _, want := range []string{
		"/v1/chat/completions Bearer " + key, `"extra_content":{"google":{"thought_signature":"c2ln"}}`,
		`"tool_call_id":"call_0_0"`, `"arguments":"{}"`, `"properties":{"coin":{"type":"string"}}`, "refused",
	} {
		if !strings.Contains(second, want) {
			t.Errorf("no %s in %s", want, second)
		}
	}
}

func TestTheLibrarysVariablesAreIgnored(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("OPENAI_BASE_URL was used") }))
	defer other.Close()
	t.Setenv("OPENAI_BASE_URL", other.URL)
	t.Setenv("OPENAI_API_KEY", key)
	client := connect(t, "", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"got [%s]"}}]}`, r.Header.Get("Authorization"))
	})
	if turn, err := client.Next(t.Context(), &model.Conversation{}); err != nil || turn.Text != "got []" {
		t.Errorf("%+v, %v", turn, err)
	}
}

func TestAFailureNamesItsCauseAndNeverTheKey(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":{"message":"bad key ` + key + `"}}`, "bad key (hidden)"},
		{400, `[{"error":{"message":"no such model, ` + key + `"}}]`, "no such model"},
		{404, "404 page not found", "status 404"},
		{307, "", "status 307"},
		{200, "<html>" + key, "not a chat completion"},
		{200, `{"choices":[]}`, "not a chat completion"},
		{200, strings.Repeat(" ", 2<<20), "over 1024 KiB"},
	} {
		client := connect(t, key, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := client.Next(t.Context(), &model.Conversation{})
		if err == nil || domain.AsError(err).Code != model.Unavailable || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), key) {
			t.Errorf("status %d: want %q, got %v", c.status, c.want, err)
		}
	}
}
