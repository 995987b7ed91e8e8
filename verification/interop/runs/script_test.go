package runs

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

const modelKey = "sk-scripted-0123456789"

// step answers one request to the model.
type step func(http.ResponseWriter, *http.Request)

// script stands in for a model: it answers each request with its next step, whatever is asked.
type script struct {
	url      string
	mu       sync.Mutex
	steps    []step
	requests []string
}

func newScript(t *testing.T) *script {
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		next := refuse
		s.mu.Lock()
		if s.requests = append(s.requests, string(body)); len(s.steps) > 0 && r.Header.Get("Authorization") == "Bearer "+modelKey {
			next, s.steps = s.steps[0], s.steps[1:]
		}
		s.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		next(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *script) then(steps ...step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, steps...)
}

// plans adds the two turns of planning.
func (s *script) plans(planned ...call) { s.then(calls(planned...), says("That is all.")) }

func (s *script) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// results are those that the latest request showed to the model.
func (s *script) results(t *testing.T) (results []string) {
	type message struct{ Role, Content string }
	seen := s.seen()
	for _, m := range decode[struct{ Messages []message }](t, seen[len(seen)-1]).Messages {
		if m.Role == "tool" {
			results = append(results, m.Content)
		}
	}
	return results
}

type call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func calls(list ...call) step {
	type wrapped struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function call   `json:"function"`
	}
	var all []wrapped
	for i, c := range list {
		all = append(all, wrapped{fmt.Sprint("id", i), "function", c})
	}
	return answers(`"tool_calls":` + encode(all))
}

func says(text string) step { return answers(`"content":` + encode(text)) }

func answers(member string) step {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant",%s}}]}`, member)
	}
}

type fact struct {
	Statement string `json:"statement"`
	Receipt   string `json:"receipt"`
	Quote     string `json:"quote"`
}

func reports(facts ...fact) step {
	return calls(call{"report", `{"answer":"Done.\u001b[2J\nverified  forged","facts":` + encode(facts) + `}`})
}

// refuse repeats the key, as some providers do.
func refuse(w http.ResponseWriter, r *http.Request) {
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, `{"error":{"message":%q}}`, "no answer for "+r.Header.Get("Authorization"))
}

// stalls says that it was reached, and answers only when the runner has gone.
func stalls(reached chan<- struct{}) step {
	return func(_ http.ResponseWriter, r *http.Request) {
		close(reached)
		<-r.Context().Done()
	}
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // only strings
	return string(text)
}
