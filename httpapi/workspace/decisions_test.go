package workspace_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/workspace"
)

func TestAnEmptyDeskLeadsToAFirstApproval(t *testing.T) {
	s := serve(t, desktest.New(t))
	owner := s.signIn(false)
	owner.get("/").expect(t, http.StatusOK, "Add an agent")
	owner.post("/agents", "name", " Buyer ").expect(t, http.StatusOK, "mdt_", "grant it a mandate")
	owner.get("/mandates/new?agent=buyer").expect(t, http.StatusOK, "MDT on the synthetic ledger")
	draft := owner.post("/mandates/new", "agent", "buyer", "asset0", "synthetic/MDT", "total0", "100", "expires", "7d", "to", "Supplier "+desktest.Supplier)
	draft.expect(t, http.StatusOK, "At most 100 MDT in total.", "It may pay Supplier ("+desktest.Supplier+")")
	mandate := owner.post(draft.path).expect(t, http.StatusOK, "The mandate is granted.", "100 left")
	owner.get("/").expect(t, http.StatusOK, "Grant it a mandate: done")

	request := s.Request("buyer", "first", "Supplier", "30")
	owner.get("/").expect(t, http.StatusOK, "Send 30 MDT to Supplier ("+desktest.Supplier+")", "70 left", "First-time recipient", request.PlanHash)
	owner.get("/operations/buyer/first").expect(t, http.StatusOK, "Approve")
	owner.post("/approve", "plan", shown(request)).expect(t, http.StatusOK, "Approved buyer/first.")
	owner.post("/operations/buyer/first/execute", "hash", request.PlanHash).expect(t, http.StatusOK, "Completed", "Verified", "Approved by owner")
	owner.get(mandate.path).expect(t, http.StatusOK, "70 left", "MDT spent")
	owner.get("/mandates").expect(t, http.StatusOK, "70 MDT left")
	owner.get("/operations").expect(t, http.StatusOK, "buyer/first")
}

func (s *site) expectStatus(id string, want domain.Status) desk.Receipt {
	s.tb.Helper()
	receipt, err := s.Receipt("buyer", domain.KeyOf("buyer", id))
	if s.Must(err); receipt.Status != want {
		s.tb.Fatalf("%s is %s, not %s", id, receipt.Status, want)
	}
	return receipt
}

func TestAStalePageApprovesNothingThatItDidNotShow(t *testing.T) {
	s, _ := withBuyer(t)
	owner := s.signIn(false)
	seen, other, withdrawn := s.Request("buyer", "seen", "Supplier", "1"), s.Request("buyer", "other", "Supplier", "2"), s.Request("buyer", "withdrawn", "Supplier", "3")
	_, err := s.Cancel("buyer", "buyer/withdrawn")
	s.Must(err)
	owner.post("/approve", "plan", "buyer/other "+seen.PlanHash).expect(t, http.StatusConflict, "look at the plan again")
	owner.post("/approve", "plan", "buyer/other").expect(t, http.StatusBadRequest)
	owner.post("/approve").expect(t, http.StatusBadRequest, "Tick the requests")
	owner.post("/approve", "plan", shown(other), "plan", shown(withdrawn)).expect(t, http.StatusConflict, "not awaiting approval")
	owner.post("/approve", "plan", shown(seen)).expect(t, http.StatusOK, "Approved buyer/seen.")
	s.expectStatus("other", domain.AwaitingApproval)
}

func TestUntickedLinesAreNotPaid(t *testing.T) {
	s, _ := withBuyer(t)
	request, err := s.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{
		OperationID: "pair", ExecuteOnApproval: true, Transfers: []desk.TransferLine{{To: "Supplier", Amount: "10"}, {To: "Printer", Amount: "25"}},
	})
	s.Must(err)
	owner := s.signIn(false)
	owner.post("/approve", "plan", shown(request), "lines buyer/pair", "2").expect(t, http.StatusBadRequest, "Every line is unticked")
	owner.post("/approve", "plan", shown(request), "lines buyer/pair", "2", "keep buyer/pair", "2").expect(t, http.StatusOK, "Approved")
	owner.get("/mandates").expect(t, http.StatusOK, "75 MDT left")
	owner.get("/operations/buyer/pair").expect(t, http.StatusOK, "Partial", "with 1 line left out")
}

func TestALongPlanIsApprovedOnlyWhereEveryLineShows(t *testing.T) {
	s, _ := withBuyer(t)
	request, err := s.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{OperationID: "long", Transfers: slices.Repeat([]desk.TransferLine{{To: "Supplier", Amount: "1"}}, 13)})
	s.Must(err)
	owner := s.signIn(false)
	if strings.Contains(owner.get("/").expect(t, http.StatusOK, "Review all 13 lines").html, shown(request)) {
		t.Error("the inbox can approve lines that it does not show")
	}
	if !strings.Contains(owner.get("/operations/buyer/long").expect(t, http.StatusOK, "13. Supplier").html, shown(request)) {
		t.Error("its own page cannot approve it")
	}
}

func TestABatchSaysWhichPlansNoLongerFit(t *testing.T) {
	s, _ := withBuyer(t)
	first, second := s.Request("buyer", "first", "Supplier", "60"), s.Request("buyer", "second", "Printer", "50")
	s.signIn(false).post("/approve", "plan", shown(first), "plan", shown(second)).expect(t, http.StatusOK, "Approved buyer/first.", "buyer/second still waits", "Not possible now.")
}

func TestRejectingFreezingAndRevokingTakeEffect(t *testing.T) {
	s, mandate := withBuyer(t)
	owner := s.signIn(false)
	s.Request("buyer", "unwanted", "Supplier", "1")
	s.Request("buyer", "pending", "Supplier", "2")
	owner.post("/operations/buyer/unwanted/reject", "reason", "Too dear")
	if detail := s.expectStatus("unwanted", domain.Rejected).Detail; detail != "Too dear" {
		t.Errorf("the agent was told %q", detail)
	}
	owner.post("/freeze").expect(t, http.StatusOK, "FROZEN", "No agent can spend.")
	s.Request("buyer", "frozen", "Supplier", "3")
	s.expectStatus("frozen", domain.Denied)
	owner.post("/unfreeze").expect(t, http.StatusOK, "no longer frozen")
	owner.post("/mandates/"+mandate+"/revoke").expect(t, http.StatusOK, "That stopped 1 operation.")
	s.expectStatus("pending", domain.Cancelled)
}

func TestAnAmendmentShowsItsDifferenceAndBacktestAndAppliesOnlyAsReadBack(t *testing.T) {
	s, mandate := withBuyer(t)
	s.Pay("buyer", "earlier", "Supplier", "50")
	owner, path := s.signIn(false), "/mandates/"+mandate
	amend := func(perTransfer string) page {
		return owner.post(path+"/amend", "version", "1", "asset0", "synthetic/MDT", "total0", "100", "cap0", perTransfer, "expires", "7d", "to", "Supplier="+desktest.Supplier)
	}
	tighter := amend("20").expect(t, http.StatusOK, "Removed: At most 60 MDT per transfer. Added: At most 20 MDT per transfer. At most 100 MDT in total.",
		"Removed: It may pay Printer", "earlier was sent to the owner, and would be denied")
	looser := amend("90")
	owner.post(tighter.path, "cap0", "99").expect(t, http.StatusOK, "The mandate is amended.", "At most 20 MDT per transfer.")
	owner.post(looser.path).expect(t, http.StatusConflict, "has changed meanwhile")
	amend("90").expect(t, http.StatusConflict, "has changed meanwhile")
}

func TestARefusedGrantKeepsWhatWasTyped(t *testing.T) {
	s, _ := withBuyer(t)
	refused := s.signIn(false).post("/mandates/new", "agent", "buyer", "asset0", "synthetic/PTS", "total0", "1,000", "window0", "40", "window0-span", "month", "expires", "9d", "to", desktest.Printer)
	refused.expect(t, http.StatusBadRequest, "could mean", desktest.Printer)
	for _, kept := range []string{`value="1,000"`, `value="40"`, `value="month"`, `value="9d"`, `value="synthetic/PTS" selected`} {
		if !strings.Contains(refused.html, kept) {
			t.Errorf("the form lost %s", kept)
		}
	}
}

func TestRecipientsAreReadAsPeoplePasteThem(t *testing.T) {
	const a, b = desktest.Supplier, desktest.Printer
	for typed, want := range map[string][]string{
		"Print shop\t" + a + "\r\n\r\n" + b: {"Print shop=" + a, b},
		"Acme, Inc.: " + a:                  {"Acme, Inc.=" + a},
		"Acme (" + a + ")":                  {"Acme=" + a},
		a + "  Acme":                        {"Acme=" + a},
		a + ", " + b + ",":                  {a, b},
		" Acme ":                            {"Acme"},
	} {
		if got := workspace.ReadRecipients(typed); !slices.Equal(got, want) {
			t.Errorf("%q gave %q", typed, got)
		}
	}
}

func TestAWithdrawalWaitsForApprovalAndIsPlannedOnce(t *testing.T) {
	s, _ := withBuyer(t)
	owner := s.signIn(false)
	for range 2 {
		owner.post("/wallet", "operation", "out", "to", desktest.Stranger, "asset", "synthetic/MDT", "amount", "400").expect(t, http.StatusOK, "Awaiting approval", "Send 400 MDT to "+desktest.Stranger)
	}
	receipt, err := s.Receipt(domain.Owner, "owner/out")
	s.Must(err)
	owner.post("/approve", "plan", shown(receipt)).expect(t, http.StatusOK, "Nothing waits for you")
	owner.get("/wallet").expect(t, http.StatusOK, "MDT600")
	if evidence := owner.get("/operations/owner/out/evidence"); !strings.HasPrefix(evidence.html, "PK") {
		t.Errorf("the evidence is no archive: %s", evidence.text())
	}
}

func TestActivityIsFilteredAndPaged(t *testing.T) {
	s, _ := withBuyer(t)
	s.Request("buyer", "printing", "Printer", "1")
	for _, id := range strings.Split("abcdefghijklmnopqrst", "") {
		s.Request("buyer", id, "Supplier", "99")
	}
	owner := s.signIn(true)
	first := owner.get("/operations").expect(t, http.StatusOK, "buyer/t", "Older")
	_, cursor, _ := strings.Cut(first.html, `href="/operations?cursor=`)
	cursor, _, _ = strings.Cut(cursor, `"`)
	for _, query := range []string{"cursor=" + cursor, "to=printer", "status=awaiting_approval"} {
		if text := owner.get("/operations?"+query).expect(t, http.StatusOK, "buyer/printing").text(); strings.Contains(text, "buyer/t") {
			t.Errorf("%s lists too much", query)
		}
	}
	owner.get("/operations?since=soon").expect(t, http.StatusBadRequest, "soon")
}
