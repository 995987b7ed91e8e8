package desk_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// wantRefusal checks a refusal's code and wording, and that it appended nothing.
func wantRefusal(t *testing.T, d *desktest.Desk, code domain.Code, cause string, call func() error) {
	t.Helper()
	head := d.Status().Head
	err := call()
	wantCode(t, err, code)
	wantText(t, err.Error(), cause)
	want(t, "head", d.Status().Head, head)
}

func planning(d *desktest.Desk, id string, lines ...desk.TransferLine) func() error {
	return func() error {
		_, err := plan(d, id, lines...)
		return err
	}
}

func TestBadRequestsNameTheirCauseAndAppendNothing(t *testing.T) {
	d, _ := granted(t, desk.AssetTerms{Total: "100"})
	for cause, bad := range map[string]desk.TransferLine{
		"1000":         line("Supplier", "1,000", ""),
		"decimal":      line("Supplier", "0.0000001", ""),
		"zero":         line("0x0000000000000000000000000000000000000000", "1", ""),
		`"Printer"`:    line("Suplier", "1", ""),
		"own wallet":   line(domain.SyntheticWallet.String(), "1", ""),
		"token itself": line(desktest.MDT.Address.String(), "1", ""),
	} {
		wantRefusal(t, d, domain.InvalidInput, cause, planning(d, "a", line("Supplier", "1", ""), bad))
	}
	wantRefusal(t, d, domain.InvalidInput, "operationId", planning(d, "../a", line("Supplier", "1", "")))
	wantRefusal(t, d, domain.InvalidInput, "empty", planning(d, "a"))
	wantRefusal(t, d, domain.LimitExceeded, "200", planning(d, "a", make([]desk.TransferLine, 201)...))
	wantRefusal(t, d, domain.LimitExceeded, "reference", planning(d, "a", line("Supplier", "1", strings.Repeat("x", 141))))
}

func TestALoopingAgentIsStoppedWhileTheOwnerGoesOn(t *testing.T) {
	var full error
	d, mandate := granted(t, desk.AssetTerms{PerTransfer: "10", Total: "100"}, func(c *desk.Config) {
		c.Limits.OpenRequests, c.Limits.DenialsPerDay, c.Limits.TransfersPerDay, c.Limits.CallsInFlight = 2, 2, 6, 1
		c.Room = func() error { return full }
	})
	d.Request(agent, "denied-1", "Supplier", "11")
	d.Request(agent, "denied-2", "Supplier", "11")
	d.Restart()
	wantRefusal(t, d, domain.LimitExceeded, "denied today", planning(d, "denied-3", line("Supplier", "11", "")))
	first := d.Request(agent, "open-1", "Supplier", "1")
	second := d.Request(agent, "open-2", "Supplier", "2")
	d.Restart()
	wantRefusal(t, d, domain.LimitExceeded, "open requests", planning(d, "open-3", line("Supplier", "3", "")))
	d.Run(d.Approve(first))
	wantRefusal(t, d, domain.LimitExceeded, "transfers a day", planning(d, "many", line("Supplier", "3", ""), line("Supplier", "4", ""), line("Supplier", "5", "")))
	d.Advance(24 * time.Hour)
	wantEnd(t, d.Request(agent, "denied-3", "Supplier", "11"), domain.Denied, domain.PerTransferLimit)

	full = domain.Errorf(domain.LimitExceeded, "the disk is nearly full")
	wantRefusal(t, d, domain.LimitExceeded, "disk", planning(d, "late", line("Supplier", "3", "")))
	want(t, "a repeat on a full disk", d.Request(agent, "open-1", "Supplier", "1").Status, domain.Completed)
	d.Approve(second)
	revoked, err := d.Revoke(t.Context(), mandate)
	d.Must(err)
	want(t, "stopped", revoked.Stopped, 1)

	leave, err := d.Enter(agent)
	d.Must(err)
	_, err = d.Enter(agent)
	wantCode(t, err, domain.LimitExceeded)
	leave()
	_, err = d.Enter(agent)
	d.Must(err)
}

func TestAnAgentSeesOnlyItsOwn(t *testing.T) {
	d, mandate := granted(t, desk.AssetTerms{Total: "100"})
	mustPlan(d, "secret", line("Supplier", "1", "INV-1"))
	d.Run(d.Approve(receipt(d, "secret")))
	d.Agent("other")
	_, err := d.Receipt("other", "buyer/secret")
	wantCode(t, err, domain.NotFound)
	_, err = d.PlanTransfers(t.Context(), "other", desk.TransferRequest{OperationID: "a", MandateID: mandate, Transfers: []desk.TransferLine{line(desktest.Supplier, "1", "")}})
	wantCode(t, err, domain.NotFound)
	for _, search := range []desk.Search{{}, {Agent: agent}, {Reference: "INV-1"}, {To: desktest.Supplier}, {Status: "completed"}} {
		page, err := d.List("other", search)
		d.Must(err)
		want(t, "operations of another agent", len(page.Items), 0)
	}
	want(t, "mandates of another agent", len(d.Context("other").Mandates), 0)
}

func TestTokensCanBeRotatedAndRemoved(t *testing.T) {
	d, _ := granted(t, desk.AssetTerms{Total: "100"})
	d.Request(agent, "a", "Supplier", "1")
	old, err := d.RotateAgent("Buyer")
	d.Must(err)
	fresh, err := d.RotateAgent(agent)
	d.Must(err)
	d.Restart()
	holder := func(token string) string { name, _ := d.Authenticate(token); return name }
	want(t, "holders", holder(old.Token)+"|"+holder(fresh.Token), "|buyer")
	removed, err := d.RemoveAgent(t.Context(), agent)
	d.Must(err)
	want(t, "stopped", removed.Stopped, 1)
	want(t, "holder", holder(fresh.Token), "")
	_, err = d.AddAgent(agent)
	wantCode(t, err, domain.IDConflict)
}

func TestListsPageThroughOpenAndClosedOperations(t *testing.T) {
	d, _ := granted(t, desk.AssetTerms{PerTransfer: "10", Total: "1000"})
	for i := range 30 {
		r := mustPlan(d, fmt.Sprint(i), line([]string{"Supplier", "Printer"}[i%2], []domain.AmountText{"1", "2", "11"}[i%3], fmt.Sprint("ref-", i)))
		if i%3 == 0 {
			d.Run(d.Approve(r))
		}
		d.Advance(time.Minute)
	}
	ids := func(search desk.Search) string {
		var found []string
		for search.Limit = 4; ; {
			page, err := d.List(agent, search)
			d.Must(err)
			for _, item := range page.Items {
				found = append(found, item.OperationID)
			}
			if search.Cursor = page.Cursor; page.Cursor == "" {
				return strings.Join(found, " ")
			}
		}
	}
	want(t, "since", ids(desk.Search{Since: "10m"}), "29 28 27 26 25 24 23 22 21 20")
	want(t, "waiting", ids(desk.Search{Status: "awaiting_approval"}), "28 25 22 19 16 13 10 7 4 1")
	want(t, "paid to the printer", ids(desk.Search{Status: "Completed", To: "printer"}), "27 21 15 9 3")
	want(t, "by reference", ids(desk.Search{Reference: "REF-12"})+" "+ids(desk.Search{Reference: "ref-13"}), "12 13")
}

func TestContextStaysUnder4KB(t *testing.T) {
	d := desktest.New(t)
	d.Agent(agent)
	terms := desk.Terms{Agent: agent, Expires: "7d", Assets: []desk.AssetTerms{{Asset: "MDT", Total: "1000", Windows: []string{"1h=100", "day=500", "month=900"}}}}
	for i := range 300 {
		terms.To = append(terms.To, fmt.Sprintf("%s %d=0x%040d", strings.Repeat("<語", 25), i, i+1))
	}
	for i := range 20 {
		d.GrantTerms(terms)
		mustPlan(d, fmt.Sprint(strings.Repeat("x", 70), i), line(fmt.Sprintf("0x%040d", i+1), []domain.AmountText{"1", "999"}[i%2], strings.Repeat("<", 140)))
	}
	c := d.Context(agent)
	encoded, err := json.Marshal(c)
	d.Must(err)
	if len(encoded) >= 4096 || len(c.Mandates) == 0 || len(c.Mandates[0].Assets) == 0 {
		t.Fatalf("the context has %d bytes: %s", len(encoded), encoded)
	}
	want(t, "mandates", len(c.Mandates)+c.MoreMandates, 20)
	want(t, "open", len(c.Open)+c.MoreOpen, 10)
}

func TestLongPlansAreSummarisedForAgents(t *testing.T) {
	d, _ := granted(t, desk.AssetTerms{Total: "1000"})
	var lines []desk.TransferLine
	for i := range 200 {
		lines = append(lines, line("Supplier", "1", fmt.Sprint(i)))
	}
	choice := d.Choice(mustPlan(d, "payroll", lines...))
	choice.Omit = []int{150}
	ended := d.Run(d.Commit(d.ProposeApproval([]desk.Choice{choice})).Approved[0])
	want(t, "steps shown", len(ended.Steps), 20)
	want(t, "first step shown", ended.Steps[0].Line, 150)
	want(t, "summary", fmt.Sprint(ended.Summary), "[{verified 199} {cancelled 1}]")
}
