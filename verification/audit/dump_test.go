package audit_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

func (s *story) open(search audit.Search, follow bool) (*audit.Dump, error) {
	filter, err := search.Read(s.Clock())
	if err != nil {
		return nil, err
	}
	if filter, err = filter.Search().Read(0); err != nil { // as it reaches a running desk
		return nil, err
	}
	return audit.NewDump(s.Journal, func() (desk.Books, error) { return s.Books, nil }, filter, 0, follow)
}

func catchUp(t *testing.T, dump *audit.Dump) (text []byte) {
	must(t, dump.CatchUp(t.Context(), func(line []byte) error { text = append(text, line...); return nil }))
	return text
}

func types(t *testing.T, text []byte) string {
	var names []string
	for record, err := range journal.ReadDump(bytes.NewReader(text)) {
		must(t, err)
		names = append(names, record.Type)
	}
	return strings.Join(names, " ")
}

func TestADumpIsHarmlessOnATerminalAndStillVerifies(t *testing.T) {
	dump, err := tell(t).open(audit.Search{}, false)
	must(t, err)
	text := catchUp(t, dump)
	if bytes.ContainsAny(text, "\x1b\u009b\x7f\u202e") || !bytes.Contains(text, []byte(`\u202egnp.exe é`)) {
		t.Error("the hostile memo is not spelled out")
	}
	report, err := audit.Verify(t.Context(), journal.ReadDump(bytes.NewReader(text)), audit.Options{})
	must(t, err)
	_, err = audit.Verify(t.Context(), journal.ReadDump(bytes.NewReader(text[:len(text)-9])), audit.Options{})
	wantBad(t, err, int(report.Head.Seq), "ends in the middle")
}

func TestFiltersSelectExactlyTheirRecords(t *testing.T) {
	s := tell(t)
	for _, c := range []struct {
		search audit.Search
		want   string
	}{
		{audit.Search{From: "2", To: " 3 "}, "ledger.funded ledger.funded"},
		{audit.Search{Types: []string{"Mandate.*", "desk.frozen, agent"}}, "agent.added mandate.granted mandate.revoked agent.added mandate.granted desk.frozen"},
		{audit.Search{Operation: "Buyer/two"}, "operation.requested operation.approved operation.started step.verified"},
		{audit.Search{Operation: "buyer/two", Types: []string{"step"}}, "step.verified"},
		{audit.Search{Operation: "buyer/thirty", From: "7", To: "8"}, "operation.approved operation.started"},
		{audit.Search{Agent: "buyer", From: "2027-03-01 10:00", Types: []string{"mandate", "operation.requested"}}, "operation.requested mandate.revoked operation.requested"},
		{audit.Search{From: "30m"}, "operation.requested"},
		{audit.Search{To: "2027-03-01", Types: []string{"owners"}}, "owners.changed"},
		{audit.Search{To: "2027-02-28"}, ""},
	} {
		dump, err := s.open(c.search, false)
		must(t, err)
		if got := types(t, catchUp(t, dump)); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.search, got, c.want)
		}
	}
	for want, search := range map[string]audit.Search{
		`"steps"`: {Types: []string{"steps"}}, "is after": {From: "9", To: "3"}, "record's seq": {From: "soon"},
		"never had an agent": {Agent: "byer"}, "no operation": {Operation: "buyer/none"}, "AGENT/OPERATION_ID": {Operation: "two"},
	} {
		if _, err := s.open(search, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", search, err, want)
		}
	}
}

func TestAFollowerSeesEachRecordOnce(t *testing.T) {
	s := tell(t)
	dump, err := s.open(audit.Search{Operation: "payer/waiting"}, true)
	must(t, err)
	text := catchUp(t, dump)
	s.Agent("other")
	_, err = s.Reject("payer/waiting", "no")
	must(t, err)
	must(t, dump.Wait(t.Context()))
	if got := types(t, slices.Concat(text, catchUp(t, dump), catchUp(t, dump))); got != "operation.requested operation.rejected" {
		t.Error(got)
	}
}

func TestAnExplanationKeepsTheFiguresOfItsMoment(t *testing.T) {
	s := tell(t)
	x, err := s.Explain("buyer/eighty")
	must(t, err)
	if x.Decision != "denied" || x.Limits[0].Spent != "30" || x.Limits[1].Left != "60" || x.Balances[0] != "970 MDT" || x.MandateVersion != 1 {
		t.Errorf("%+v", x)
	}
	x, err = s.Explain("payer/large")
	must(t, err)
	if x.Decision != "asked" || x.Status == domain.Executing || !slices.Equal(x.ApprovedBy, []string{account(ownerKey).Address.String()}) ||
		x.Limits[1].Asset != "ETH" || x.Limits[1].Spent != "0.00005" || !strings.Contains(x.History[1].Text, "without line 2") ||
		x.History[len(x.History)-1].Text != "Line 3 was verified in block 4." {
		t.Errorf("%+v", x)
	}
}
