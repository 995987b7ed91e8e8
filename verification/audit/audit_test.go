package audit_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

// forgery is a copy of a journal that is edited and then chained correctly again.
type forgery struct {
	tb      testing.TB
	records []journal.Record
}

func copyOf(tb testing.TB, j *journal.Journal) *forgery {
	f := &forgery{tb: tb}
	for record, err := range j.Records(1, 0) {
		must(tb, err)
		f.records = append(f.records, record)
	}
	return f
}

// find is the index of the first record of a type whose data contains some text.
func (f *forgery) find(eventType, text string) int {
	i := slices.IndexFunc(f.records, func(r journal.Record) bool { return r.Type == eventType && bytes.Contains(r.Data, []byte(text)) })
	if i < 0 {
		f.tb.Fatalf("the story has no %s with %s", eventType, text)
	}
	return i
}

func edit[E domain.Event](f *forgery, eventType, text string, change func(E)) int {
	i := f.find(eventType, text)
	event, err := domain.DecodeEvent(eventType, f.records[i].Data)
	must(f.tb, err)
	change(event.(E)) //nolint:forcetypeassert // a wrong type is the test's own mistake
	f.records[i].Type, f.records[i].Data = event.Type(), domain.EncodeEvent(event)
	return i
}

func (f *forgery) insert(i int, event domain.Event) int {
	f.records = slices.Insert(f.records, i, journal.Record{Time: f.records[i-1].Time, Type: event.Type(), Actor: domain.Owner, Data: domain.EncodeEvent(event)})
	return i
}

func (f *forgery) remove(i int) int {
	f.records = slices.Delete(f.records, i, i+1)
	return i
}

func (f *forgery) chained(yield func(journal.Record, error) bool) {
	var prev journal.Hash
	for i, record := range f.records {
		record.Seq, record.Prev = uint64(i+1), prev
		record.Hash = record.Sum()
		if prev = record.Hash; !yield(record, nil) {
			return
		}
	}
}

func wantBad(t *testing.T, err error, seq int, reason string) {
	t.Helper()
	if bad, ok := errors.AsType[*journal.BadRecordError](err); !ok || bad.Seq != uint64(seq) || !strings.Contains(bad.Reason, reason) {
		t.Fatalf("got %v; want record %d to be bad because of %q", err, seq, reason)
	}
}

func TestHonestJournalsAreDecidedTheSameAgain(t *testing.T) {
	s := tell(t)
	pinned := []domain.Address{account(ownerKey).Address}
	report, err := audit.Verify(t.Context(), s.Journal.Records(1, 0), audit.Options{Owners: pinned})
	must(t, err)
	want := audit.Counts{Requests: 10, Denials: 2, RuleApprovals: 2, OwnerApprovals: 4, Starts: 6, Prepared: 4, Attempts: 4, Postchecks: 4, SimulatedSteps: 3, Changes: 4, Authorizations: 5}
	if report.Counts != want || report.Head.Seq != s.Journal.Synced().Seq {
		t.Errorf("desk: got %+v, want %+v", report, want)
	}
	if keys := report.OwnerKeys; len(keys) != 2 || keys[0].Signed || !keys[1].Signed || keys[1].Keys[1].Fingerprint != account(secondKey).Address {
		t.Errorf("owner keys: %+v", keys)
	}
	report, err = audit.Verify(t.Context(), s.signer.Records(1, 0), audit.Options{Signer: true, Owners: pinned})
	must(t, err)
	if want := (audit.Counts{Requests: 3, RuleApprovals: 1, OwnerApprovals: 2, Starts: 3, Attempts: 4, Postchecks: 4, Changes: 3, Authorizations: 5}); report.Counts != want {
		t.Errorf("signer: got %+v, want %+v", report.Counts, want)
	}
	if _, err := audit.Verify(t.Context(), s.signer.Records(1, 0), audit.Options{}); err == nil || !strings.Contains(err.Error(), "add --signer") {
		t.Errorf("a signer's journal taken for a desk's: %v", err)
	}
}

type forgeryCase struct {
	name, reason string
	forge        func(*forgery) (index int)
}

func request(id string, change func(*domain.OperationRequested)) func(*forgery) int {
	return func(f *forgery) int { return edit(f, "operation.requested", "/"+id+`"`, change) }
}

func approval(id string, change func(*domain.OperationApproved)) func(*forgery) int {
	return func(f *forgery) int { return edit(f, "operation.approved", "/"+id+`"`, change) }
}

func frozenBefore(eventType, id string) func(*forgery) int {
	return func(f *forgery) int {
		return f.insert(f.find(eventType, id), &domain.DeskFrozen{Freeze: domain.Hash{1}}) + 1
	}
}

var forgeriesOfEitherJournal = []forgeryCase{
	{"a plan that is not its hash's", "planHash", request("small", func(e *domain.OperationRequested) { e.Plan.Steps[0].Action.To[0]++ })},
	{"a plan that is not its intent's", "planner", request("small", func(e *domain.OperationRequested) {
		e.Plan.Steps[0].Action.To[0]++
		e.PlanHash = e.Plan.Hash()
	})},
	{"a rule approving what needs the owner", "a rule approves", approval("large", func(e *domain.OperationApproved) { e.ByRule, e.Authorization = true, nil })},
	{"an approval without a signature", "needs the signature", approval("large", func(e *domain.OperationApproved) { e.Authorization = nil })},
	{"an approval by a stranger", "not an owner key", func(f *forgery) int {
		return approval("large", func(e *domain.OperationApproved) { prove(f.tb, e.Authorization, thiefKey) })(f)
	}},
	{"a signature stretched to a later expiry", "does not hold", approval("large", func(e *domain.OperationApproved) { e.Authorization.ExpiresAt += 1000 })},
	{"a grant raised after signing", "for something else", func(f *forgery) int {
		return edit(f, "mandate.granted", "payer", func(e *domain.MandateGranted) { e.Grant.Allowances[0].Total = domain.NewAmount(1e12) })
	}},
	{"an unsigned unfreeze", "needs the signature", func(f *forgery) int {
		return edit(f, "desk.unfrozen", "", func(e *domain.DeskUnfrozen) { e.Authorization = nil })
	}},
	{"a key slipped into a signed set", "for something else", func(f *forgery) int {
		return edit(f, "owners.changed", "", func(e *domain.OwnersChanged) { e.Owners.Keys[1] = account(thiefKey) })
	}},
	{"an unsigned build", "needs the signature", func(f *forgery) int { return f.insert(len(f.records), &domain.BuildTrusted{Build: domain.Hash{9}}) }},
	{"keys replaced on the signer's word", "you did not name", func(f *forgery) int {
		return edit(f, "signer.paired", "", func(e *domain.SignerPaired) { e.Authority.Owners.Keys[0] = account(thiefKey) })
	}},
	{"a start under a freeze", "FROZEN", frozenBefore("operation.started", "/large")},
	{"a fee above the ceiling", "ceiling", func(f *forgery) int {
		return edit(f, "step.signed", "", func(e *domain.StepSignedEvent) { e.Late.MaxFee = domain.NewAmount(1e15) })
	}},
	{"a second nonce for one step", "both could pay", func(f *forgery) int {
		var again domain.StepSignedEvent
		i := edit(f, "step.signed", "", func(e *domain.StepSignedEvent) { again = *e })
		again.Nonce, again.Hash = 7, domain.Hash{7}
		return f.insert(i+1, &again)
	}},
	{"one nonce for two steps", "another step", func(f *forgery) int {
		return edit(f, "step.signed", "/large", func(e *domain.StepSignedEvent) { e.Nonce = 0 })
	}},
	{"a payment verified without its log", "step is mismatched", func(f *forgery) int {
		return edit(f, "step.verified", "/small", func(e *domain.StepObserved) { e.Mined.Logs = nil })
	}},
	{"a payment verified without evidence", "step is confirmed", func(f *forgery) int {
		return edit(f, "step.verified", "/small", func(e *domain.StepObserved) { e.Mined = nil })
	}},
	{"a payment called cancelled to free its budget", "calls the step cancelled", func(f *forgery) int {
		return edit(f, "step.verified", "/small", func(e *domain.StepObserved) { e.State = domain.StepCancelled })
	}},
	{"a member written twice", "canonical", func(f *forgery) int {
		i := f.find("desk.frozen", "")
		f.records[i].Data = append([]byte(`{"freeze":"`+domain.Hash{}.String()+`",`), f.records[i].Data[1:]...)
		return i
	}},
}

var forgeriesOfTheDesk = []forgeryCase{
	{"a denial turned into a yes", "by the rules it is denied (PER_TRANSFER_LIMIT on line 1", request("eighty", func(e *domain.OperationRequested) { e.Decision.Violations = nil })},
	{"a question to the owner dropped", "by the rules it needs the owner", request("thirty", func(e *domain.OperationRequested) { e.Decision.Ask = "" })},
	{"spending understated", "limits and spending", request("fifty", func(e *domain.OperationRequested) { e.Decision.Gauges[0].Spent = domain.Amount{} })},
	{"a duplicate hidden", "duplicates", request("two-again", func(e *domain.OperationRequested) { e.Decision.Duplicates = nil })},
	{"a balance invented", "the ledger had 970", request("two", func(e *domain.OperationRequested) { e.Decision.Facts.Balances[0].Amount = domain.NewAmount(5e9) })},
	{"the balance check skipped", "without the balances", request("two", func(e *domain.OperationRequested) { e.Decision.Facts = nil })},
	{"a request passed off as copied", "after a restore", request("large", func(e *domain.OperationRequested) { e.Copied = true })},
	{"a denied request approved", "must be its denial", func(f *forgery) int {
		return f.insert(f.remove(f.find("operation.denied", "/eighty")), &domain.OperationApproved{About: domain.About{Operation: "buyer/eighty"}, ByRule: true})
	}},
	{"a line put back that the owner left out", "another plan", approval("large", func(e *domain.OperationApproved) { e.Omitted = nil })},
	{"an approval under a freeze", "FROZEN", frozenBefore("operation.approved", "/fifty")},
	{"a step prepared under a freeze", "FROZEN", frozenBefore("step.prepared", "/small")},
	{"a simulated step under a freeze", "out of turn", frozenBefore("step.verified", "/fifty")},
	{"a step signed unprepared", "never prepared", func(f *forgery) int { return f.remove(f.find("step.prepared", "/small")) }},
	{"a revocation erased", "by the rules it", func(f *forgery) int {
		f.remove(f.find("mandate.revoked", ""))
		return f.find("operation.requested", "/late")
	}},
	{"an agent approving itself", "only the owner", func(f *forgery) int {
		i := f.find("operation.approved", "/thirty")
		f.records[i].Actor = "buyer"
		return i
	}},
	{"the ledger funded twice", "funded before", func(f *forgery) int {
		return f.insert(len(f.records), &domain.LedgerFunded{Sum: domain.Sum{Asset: desktest.MDT, Amount: domain.NewAmount(1)}})
	}},
	{"a step of no operation", "never requested", func(f *forgery) int {
		return f.insert(5, &domain.StepFinalized{StepID: domain.StepID{Operation: "a/b"}})
	}},
}

var forgeriesOfTheSigner = []forgeryCase{
	{"a signature under a freeze", "FROZEN", frozenBefore("step.signed", "/large")},
	{"spending understated", "limits and spending", func(f *forgery) int {
		return request("large", func(e *domain.OperationRequested) { e.Decision.Gauges[0].Spent = domain.Amount{} })(f) + 1
	}},
}

func TestEachForgeryIsCaughtAtItsRecord(t *testing.T) {
	s := tell(t)
	run := func(side string, j *journal.Journal, cases []forgeryCase) {
		for _, c := range slices.Concat(forgeriesOfEitherJournal, cases) {
			t.Run(side+"/"+c.name, func(t *testing.T) {
				f := copyOf(t, j)
				i := c.forge(f)
				report, err := audit.Verify(t.Context(), f.chained, audit.Options{Signer: j == s.signer, Owners: []domain.Address{account(ownerKey).Address}})
				if wantBad(t, err, i+1, c.reason); report.Head.Seq != uint64(i) {
					t.Errorf("the report ends at record %d, want %d", report.Head.Seq, i)
				}
			})
		}
	}
	run("desk", s.Journal, forgeriesOfTheDesk)
	run("signer", s.signer, forgeriesOfTheSigner)
}

func TestUnknownRulesAreNotCalledAForgery(t *testing.T) {
	f := copyOf(t, tell(t).Journal)
	i := request("two", func(e *domain.OperationRequested) { e.Decision.Rules = 99 })(f)
	_, err := audit.Verify(t.Context(), f.chained, audit.Options{})
	if unknown, ok := errors.AsType[*audit.UnknownRulesError](err); !ok || unknown.Seq != uint64(i+1) || errors.Is(err, journal.ErrDamaged) {
		t.Fatal(err)
	}
}

func TestRewordingADenialIsNoFault(t *testing.T) {
	f := copyOf(t, tell(t).Journal)
	request("eighty", func(e *domain.OperationRequested) { e.Decision.Violations[0].Message = "as an earlier build put it" })(f)
	_, err := audit.Verify(t.Context(), f.chained, audit.Options{})
	must(t, err)
}

func TestPinningAnOwnerNeedsAJournalWithOwnerKeys(t *testing.T) {
	if _, err := audit.Verify(t.Context(), desktest.New(t).Journal.Records(1, 0), audit.Options{Owners: []domain.Address{spending}}); err == nil {
		t.Fatal("a journal without keys passed as the owner's")
	}
}

func TestACheckpointShowsRewrittenOrShortenedHistory(t *testing.T) {
	s := tell(t)
	key, err := audit.NewCheckpointKey()
	must(t, err)
	status := s.Status()
	signed, err := key.Sign(audit.Checkpoint{Desk: status.Authority.Desk, Head: status.Head})
	must(t, err)
	mailed := "\ufeff\r\n  " + strings.TrimSpace(strings.ReplaceAll(string(signed), "\n", "\r\n  "))
	checkpoint, err := audit.ReadCheckpoint(strings.NewReader(mailed), " "+key.Verifier+"\n")
	must(t, err)
	options, head := audit.Options{Checkpoint: checkpoint}, int(status.Head.Seq)

	s.Agent("later")
	_, err = audit.Verify(t.Context(), s.Journal.Records(1, 0), options)
	must(t, err)

	_, err = audit.Verify(t.Context(), s.Journal.Records(1, 20), options)
	wantBad(t, err, 21, "shortened")

	f := copyOf(t, s.Journal)
	request("two", func(e *domain.OperationRequested) { e.Memo = "a better excuse" })(f)
	_, err = audit.Verify(t.Context(), f.chained, options)
	wantBad(t, err, head, "rewritten")

	_, err = audit.Verify(t.Context(), desktest.New(t).Journal.Records(1, 0), options)
	wantBad(t, err, 1, "checkpoint is of desk")

	other, err := audit.NewCheckpointKey()
	must(t, err)
	if _, err := audit.ReadCheckpoint(bytes.NewReader(signed), other.Verifier); err == nil {
		t.Error("another key verified the note")
	}
	if _, err := audit.ReadCheckpoint(bytes.NewReader(bytes.Replace(signed, []byte("seq "), []byte("seq 1"), 1)), key.Verifier); err == nil {
		t.Error("an altered note verified")
	}
}

func TestReplayFindsAndRebuildRepairsWrongProjections(t *testing.T) {
	s := tell(t)
	if c, err := audit.Compare(t.Context(), s.Journal); err != nil || c.Differing != 0 {
		t.Fatal(c, err)
	}
	batch := s.Journal.Begin()
	for i := range audit.MaxDifferences + 20 {
		batch.Set([]byte{'u', byte(i)}, nil)
	}
	batch.Commit().Wait()
	if c, err := audit.Compare(t.Context(), s.Journal); err != nil || c.Differing != audit.MaxDifferences+20 || len(c.Differences) != audit.MaxDifferences {
		t.Fatal(c, err)
	}
	must(t, audit.Rebuild(s.Journal))
	s.CheckReplay()
}

func TestStateAtShowsThePastByItsOwnClock(t *testing.T) {
	s := tell(t)
	s.Advance(30 * 24 * time.Hour)
	seq := uint64(copyOf(t, s.Journal).find("operation.approved", "/fifty") + 1)
	then, err := audit.StateAt(t.Context(), s.Journal.Records(1, 0), seq)
	must(t, err)
	mandate := then.Mandates[0]
	if then.Balances[0] != (desk.Holding{Asset: "MDT", Balance: "968", Held: "50", Free: "918"}) || mandate.Status != "active" || mandate.Assets[0].Left != "8" || len(then.Open) != 2 {
		t.Errorf("%+v", then)
	}
	if _, err := audit.StateAt(t.Context(), s.Journal.Records(1, 0), 9999); err == nil || domain.AsError(err).Code != domain.NotFound {
		t.Errorf("a record beyond the end: %v", err)
	}
}

func TestAnInterruptedReplayLeavesNothingBehind(t *testing.T) {
	s, scratch := tell(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := audit.Compare(ctx, s.Journal); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func BenchmarkVerify(b *testing.B) {
	d := desktest.New(b)
	d.Agent("buyer")
	d.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "1000", AutoApprove: "1"})
	const operations = 5000
	for i := range uint64(operations) {
		amount := domain.NewAmount(i + 1).Format(6)
		d.Pay("buyer", amount, "Supplier", amount)
	}
	for b.Loop() {
		_, err := audit.Verify(b.Context(), d.Journal.Records(1, 0), audit.Options{})
		must(b, err)
	}
	b.ReportMetric(float64(operations*b.N)/b.Elapsed().Seconds(), "operations/s")
}
