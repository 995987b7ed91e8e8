package httpapi_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/mandate-desk/mandate/domain"
)

type schema struct {
	Type       json.RawMessage   `json:"type"`
	Properties map[string]schema `json:"properties"`
}

type document struct {
	Paths      map[string]map[string]json.RawMessage `json:"paths"`
	Components struct {
		Schemas map[string]schema `json:"schemas"`
	} `json:"components"`
	text string
}

func readDocument(t *testing.T, s *served) (d document) {
	t.Helper()
	r := ownerRequest(http.MethodGet, "/api/v1/openapi.json", "")
	r.Header.Del("Authorization")
	w := s.answer(r)
	if err := json.Unmarshal(w.Body.Bytes(), &d); err != nil || len(d.Paths) == 0 {
		t.Fatalf("the document has no paths: %v\n%s", err, w.Body)
	}
	d.text = w.Body.String()
	return d
}

func TestTheOpenAPIDocumentIsWholeAndShowsValuesAsStrings(t *testing.T) {
	s := serve(t)
	d := readDocument(t, s)
	for _, member := range [][2]string{
		{"Action", "amount"}, {"Action", "to"}, {"Plan", "desk"}, {"Plan", "expiresAt"}, {"Proof", "signature"},
		{"AssetTerms", "total"}, {"Change", "unfreeze"}, {"Failure", "code"},
	} {
		equal(t, member[0]+"."+member[1], string(d.Components.Schemas[member[0]].Properties[member[1]].Type), `"string"`)
	}
	for _, reference := range regexp.MustCompile(`"#/components/schemas/([^"]*)"`).FindAllStringSubmatch(d.text, -1) {
		if _, found := d.Components.Schemas[reference[1]]; !found {
			t.Errorf("schema %s is missing", reference[1])
		}
	}
	equal(t, "a page of docs", s.answer(ownerRequest(http.MethodGet, "/api/v1/docs", "")).Code, http.StatusNotFound)
}

func TestEveryRefusalHasACodeAndNamesTheCause(t *testing.T) {
	s := serve(t)
	s.Agent("shopper")
	before := s.Status().Head
	for _, c := range []struct {
		method, path, body string
		status             int
		code               domain.Code
		cause              string
	}{
		{"POST", "/agents", `{"name":"a","colour":"red"}`, 400, domain.InvalidInput, `member "colour" is unknown`},
		{"POST", "/agents", `{"name":7}`, 400, domain.InvalidInput, "body.name cannot be this JSON number"},
		{"POST", "/agents", `[]`, 400, domain.InvalidInput, "body cannot be this JSON array"},
		{"POST", "/agents", `{"name":`, 400, domain.InvalidInput, "not valid JSON"},
		{"POST", "/agents", `{"name":"a"} {}`, 400, domain.InvalidInput, "goes on"},
		{"POST", "/agents", ``, 400, domain.InvalidInput, "required"},
		{"POST", "/agents", `null`, 400, domain.InvalidInput, "agent name"},
		{"POST", "/agents", "\ufeff" + `{"name":"Shopper"}`, 409, domain.IDConflict, "exists already"},
		{"POST", "/proposals/grant", `{"agent":"shopper","assets":[{"asset":"MDT","total":100}]}`, 400, domain.InvalidInput, "JSON number, which can lose digits"},
		{"POST", "/proposals/grant", `{"agent":"shopper","assets":[{"asset":"MDT","totl":"1"}]}`, 400, domain.InvalidInput, `"totl"`},
		{"POST", "/proposals/amend", `{"mandate":"m_1"}`, 400, domain.InvalidInput, "version"},
		{"POST", "/proposals/approve", `{"plans":[]}`, 400, domain.InvalidInput, "plans is empty"},
		{"POST", "/proposals/approve", `{"plans":[{"operation":"a/b","planHash":"0x12"}]}`, 400, domain.InvalidInput, "hash"},
		{"POST", "/proposals/apply", `{}`, 400, domain.InvalidInput, "exactly one"},
		{"POST", "/proposals/apply", `{"change":{"approve":[{"steps":[]}]}}`, 400, domain.InvalidInput, "at least one step"},
		{"POST", "/proposals/apply", `{"change":{"approve":[{"steps":[{"action":{"amount":5}}]}]}}`, 400, domain.InvalidInput, "send amounts as strings"},
		{"POST", "/proposals/unfreeze", ``, 409, domain.WrongState, "not frozen"},
		{"POST", "/proposals/owners", `{"remove":["x"]}`, 503, domain.SigningRouteUnavailable, "signer init"},
		{"GET", "/operations?stauts=denied", ``, 400, domain.InvalidInput, "stauts"},
		{"GET", "/operations?limit=many", ``, 400, domain.InvalidInput, "limit"},
		{"GET", "/operations?limit=201", ``, 422, domain.LimitExceeded, "200"},
		{"GET", "/operations/shopper/absent", ``, 404, domain.NotFound, "absent"},
		{"POST", "/operations/shopper/absent/reject", ``, 404, domain.NotFound, "absent"},
		{"GET", "/nothing", ``, 404, domain.NotFound, "openapi.json"},
		{"GET", "/freeze", ``, 404, domain.NotFound, "no GET"},
	} {
		wantRefusal(t, s.answer(ownerRequest(c.method, "/api/v1"+c.path, c.body)), c.status, c.code, c.cause)
	}
	r := ownerRequest(http.MethodPost, "/api/v1/agents", "name=a")
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	wantRefusal(t, s.answer(r), http.StatusUnsupportedMediaType, domain.InvalidInput, "application/json")
	equal(t, "the journal's head", s.Status().Head, before)
}

func TestADraftCanBeAppliedExactlyAsItCame(t *testing.T) {
	s := serve(t)
	s.Agent("shopper")
	draft := s.answer(ownerRequest(http.MethodPost, "/api/v1/proposals/grant",
		`{"agent":"shopper","assets":[{"asset":"mdt","total":" 30,5 "}],"newRecipients":"ask","expires":"7d"}`))
	applied := s.answer(ownerRequest(http.MethodPost, "/api/v1/proposals/apply", draft.Body.String()))
	equal(t, applied.Body.String(), applied.Code, http.StatusOK)
	equal(t, "what is left", s.Context("shopper").Mandates[0].Assets[0].Left, "30.5")
}
