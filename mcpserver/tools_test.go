package mcpserver_test

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

type listedTool struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
	Annotations               struct{ ReadOnlyHint, DestructiveHint, IdempotentHint bool }
}

func TestEveryProviderCanReadTheToolList(t *testing.T) {
	list := serve(t).rpc(listTools)
	readOnly := map[string]bool{}
	for _, tool := range decode[struct{ Tools []listedTool }](t, list).Tools {
		readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
		if len("mcp__mandate__"+tool.Name) > 60 || tool.Description == "" || len(tool.Description) > 1024 {
			t.Errorf("%s: the name is too long, or the description is missing or too long", tool.Name)
		}
		if tool.OutputSchema != nil {
			t.Errorf("%s has an output schema, against which some clients check errors", tool.Name)
		}
		if hints := tool.Annotations; !hints.IdempotentHint || hints.DestructiveHint == hints.ReadOnlyHint {
			t.Errorf("%s has hints %+v", tool.Name, hints)
		}
		lintSchema(t, tool.Name, tool.InputSchema)
	}
	want := map[string]bool{
		"get_context": true, "preflight_plan": true, "get_receipt": true, "list_operations": true,
		"plan_transfers": false, "execute_approved_plan": false, "cancel_plan": false,
	}
	if !maps.Equal(readOnly, want) {
		t.Errorf("tools and whether they only read: %v", readOnly)
	}
	for _, status := range domain.Statuses {
		if !strings.Contains(string(list), string(status)) {
			t.Errorf("no description explains %s", status)
		}
	}
	if len(list) > 1100*len(want) {
		t.Errorf("the list takes %d bytes of every prompt", len(list))
	}
}

func lintSchema(t *testing.T, path string, raw json.RawMessage) {
	for keyword := range decode[map[string]json.RawMessage](t, raw) {
		if !slices.Contains([]string{"type", "description", "properties", "required", "additionalProperties", "items"}, keyword) {
			t.Errorf("%s uses %s", path, keyword)
		}
	}
	schema := decode[struct {
		Type       string // a union of types does not decode
		Properties map[string]json.RawMessage
		Items      json.RawMessage
	}](t, raw)
	if schema.Type == "" || schema.Type == "object" && schema.Properties == nil || schema.Type == "array" && schema.Items == nil {
		t.Errorf("%s is incomplete: %s", path, raw)
	}
	if schema.Items != nil {
		lintSchema(t, path+"[]", schema.Items)
	}
	for name, property := range schema.Properties {
		if decode[struct{ Description string }](t, property).Description == "" {
			t.Errorf("%s.%s has no description", path, name)
		}
		lintSchema(t, path+"."+name, property)
	}
}

func TestEachToolReachesItsCommand(t *testing.T) {
	s, ctx := serve(t), t.Context()
	want := func(status domain.Status) func(desk.Receipt, error) desk.Receipt {
		return func(receipt desk.Receipt, err error) desk.Receipt {
			t.Helper()
			if err != nil || receipt.Status != status {
				t.Fatalf("got %s (%v), want %s", receipt.Status, err, status)
			}
			return receipt
		}
	}
	request := payment("first", "30")
	request.Transfers[0].Reference, request.Asset, request.Memo = "INV-1", "MDT@synthetic", "paper"
	planned := want(domain.AwaitingApproval)(s.buyer.PlanTransfers(ctx, request))
	_, err := s.buyer.ExecuteApprovedPlan(ctx, "first", planned.PlanHash)
	wantError(t, err, domain.NotApproved)
	s.Approve(planned)
	want(domain.Approved)(s.buyer.PreflightPlan(ctx, "first"))
	want(domain.Completed)(s.buyer.ExecuteApprovedPlan(ctx, "first", planned.PlanHash))
	want(domain.Completed)(s.buyer.GetReceipt(ctx, " first ", 45*time.Second))
	if again := want(domain.Completed)(s.buyer.PlanTransfers(ctx, request)); !again.Repeated {
		t.Error("a retry is not marked as repeated")
	}
	_, err = s.buyer.PlanTransfers(ctx, payment("first", "31"))
	wantError(t, err, domain.IDConflict)

	want(domain.Denied)(s.buyer.PlanTransfers(ctx, payment("too-much", "80")))
	want(domain.AwaitingApproval)(s.buyer.PlanTransfers(ctx, payment("unwanted", "1")))
	want(domain.Cancelled)(s.buyer.CancelPlan(ctx, "unwanted"))
	unattended := payment("unattended", "2")
	unattended.ExecuteOnApproval = true
	s.Approve(want(domain.AwaitingApproval)(s.buyer.PlanTransfers(ctx, unattended)))
	want(domain.Completed)(s.buyer.GetReceipt(ctx, "unattended", 0))

	page, err := s.buyer.ListOperations(ctx, agent.Search{Reference: "inv-1", Status: "completed", To: "Supplier", Since: "24h"})
	if err != nil || len(page.Items) != 1 || page.Items[0].OperationID != "first" {
		t.Errorf("found %+v (%v)", page, err)
	}
	if got, err := s.buyer.GetContext(ctx); err != nil || len(got.Latest) != 4 || got.Mandates[0].Assets[0].Left != "68" {
		t.Errorf("context is %+v (%v)", got, err)
	}
}

func TestArgumentsAsModelsWriteThemMeanTheSame(t *testing.T) {
	s := serve(t)
	request := payment("x", "30")
	request.ExecuteOnApproval = true
	clean, err := s.buyer.PlanTransfers(t.Context(), request)
	s.Must(err)
	for _, arguments := range []string{
		`{"operationId":"x","transfers":"[{\"to\":\"Supplier\",\"amount\":\"30\"}]","executeOnApproval":"true"}`,
		`{"operationId":"x","transfers":["{\"to\":\"Supplier\",\"amount\":\"30\"}"],"executeOnApproval":" True "}`,
		`{"operationId":"x","transfers":[{"to":"supplier","amount":" 30,0 ","reference":null}],"asset":null,"memo":null,"mandateId":"","executeOnApproval":true}`,
		`"{\"operationId\":\"x\",\"transfers\":[{\"to\":\"Supplier\",\"amount\":\"30\"}],\"executeOnApproval\":true}"`,
	} {
		raw, err := s.buyer.Call(t.Context(), "plan_transfers", []byte(arguments))
		s.Must(err)
		if got := decode[desk.Receipt](t, raw); !got.Repeated || got.PlanHash != clean.PlanHash {
			t.Errorf("%s gave %s", arguments, raw)
		}
	}
	s.Approve(clean)
	for _, wait := range []string{`"45"`, `45.0`, `null`, `""`} {
		_, err := s.buyer.Call(t.Context(), "get_receipt", []byte(`{"operationId":"x","waitSeconds":`+wait+`}`))
		s.Must(err)
	}
	_, err = s.buyer.Call(t.Context(), "get_context", []byte(`null`))
	s.Must(err)
}

func TestBadArgumentsAreNamedAndRecordNothing(t *testing.T) {
	s := serve(t)
	const line = `{"to":"Supplier","amount":"1"}`
	plan := func(transfers string) string { return `{"operationId":"x","transfers":` + transfers + `}` }
	for _, c := range []struct{ tool, arguments, says string }{
		{"plan_transfers", `{"operation_id":"x"}`, `unknown argument "operation_id" (did you mean "operationId"?)`},
		{"plan_transfers", `{"OperationID":"x"}`, `did you mean "operationId"`},
		{"plan_transfers", `{"zzz":null}`, `unknown argument "zzz": the valid names are operationId, transfers`},
		{"plan_transfers", plan(`[` + line + `,{"to":"Supplier","amounts":"1"}]`), `"amounts" in transfers[1] (did you mean "amount"?)`},
		{"plan_transfers", plan(`[{"to":"Supplier","amount":"1","\u0061mount":"50"}]`), `transfers[0].amount is given twice`},
		{"plan_transfers", plan(`[{"to":"Supplier","amount":9007199254740993}]`), `transfers[0].amount: amount is a JSON number`},
		{"plan_transfers", plan(`"[{\"to\":\"Supplier\",\"amount\":1.5}]"`), `send it as a string, such as "1.5"`},
		{"plan_transfers", plan(`[{"to":"Supplier","amount":null}]`), `transfers[0].amount is missing`},
		{"plan_transfers", plan(`[{"to":7,"amount":"1"}]`), `transfers[0].to must be a string, not a number`},
		{"plan_transfers", plan(`[` + line + `,null]`), `transfers[1] is empty`},
		{"plan_transfers", plan(`[[` + line + `]]`), `transfers[0] must be an object, not an array`},
		{"plan_transfers", plan(line), `transfers must be an array, not an object`},
		{"plan_transfers", plan(`"\"[]\""`), `transfers must be an array, not the string`},
		{"plan_transfers", plan(`"[{"`), `transfers must be an array, not the string "[{"`},
		{"plan_transfers", plan(`[` + line + `],"executeOnApproval":"yes"`), `executeOnApproval must be true or false, not the string "yes"`},
		{"plan_transfers", `[]`, `the arguments must be an object`},
		{"get_context", `{"agent":"other"}`, `this tool takes none`},
		{"get_receipt", `{}`, `operationId is missing`},
		{"get_receipt", `{"operationId":"x","waitSeconds":1.5}`, `waitSeconds must be a whole number`},
		{"get_receipt", `{"operationId":"x","waitSeconds":-1}`, `waitSeconds is negative`},
		{"execute_approved_plan", `{"operationId":"x","planHash":"0x12"}`, `planHash: `},
		{"approve_plan", `{}`, `'approve_plan' not found`},
	} {
		_, err := s.buyer.Call(t.Context(), c.tool, []byte(c.arguments))
		wantError(t, err, domain.InvalidInput, c.says)
	}
	_, err := s.buyer.GetReceipt(t.Context(), "x", 46*time.Second)
	wantError(t, err, domain.LimitExceeded, "at most 45")
	if page, err := s.List("buyer", desk.Search{}); err != nil || len(page.Items) > 0 {
		t.Errorf("recorded %+v (%v)", page, err)
	}
}

func TestTextAndStructuredContentHoldTheSameJSON(t *testing.T) {
	s := serve(t)
	for amount, isError := range map[string]bool{"1": false, "80": false, "-1": true} {
		result := decode[toolResult](t, s.rpc(toolCall("1", "plan_transfers",
			`{"operationId":"x`+amount+`","transfers":[{"to":"Supplier","amount":"`+amount+`","reference":"R&D"}]}`)))
		text := decode[map[string]any](t, []byte(result.Content[0].Text))
		if result.IsError != isError || len(result.Content) != 1 || !reflect.DeepEqual(text, decode[map[string]any](t, result.StructuredContent)) {
			t.Errorf("paying %s gave %+v", amount, result)
		}
		if isError && (len(text) != 2 || text["code"] != "INVALID_INPUT" || text["message"] == "") ||
			!isError && !strings.Contains(result.Content[0].Text, "R&D") {
			t.Errorf("paying %s gave the text %s", amount, result.Content[0].Text)
		}
	}
}

func TestInternalErrorsRevealNoPath(t *testing.T) {
	s := serve(t, func(c *desk.Config) {
		c.Room = func() error { return errors.New("statfs /home/owner/journal: I/O error") }
	})
	_, err := s.buyer.PlanTransfers(t.Context(), payment("x", "1"))
	wantError(t, err, domain.Internal, "same operationId is safe")
	if strings.Contains(err.Error(), "/home") {
		t.Error(err)
	}
}

func TestAnAgentSeesNoOtherAgentsOperations(t *testing.T) {
	s, ctx := serve(t), t.Context()
	planned := s.Approve(s.Request("buyer", "x", "Supplier", "1"))
	other := connect(t, s.server.URL, s.Agent("other"))
	_, err := other.GetReceipt(ctx, "x", 0)
	wantError(t, err, domain.NotFound)
	_, err = other.ExecuteApprovedPlan(ctx, "x", planned.PlanHash)
	wantError(t, err, domain.NotFound)
	_, err = other.CancelPlan(ctx, "buyer/x")
	wantError(t, err, domain.InvalidInput)
	if page, err := other.ListOperations(ctx, agent.Search{}); err != nil || len(page.Items) > 0 {
		t.Errorf("listed %+v (%v)", page, err)
	}
}
