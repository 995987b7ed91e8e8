// Package audit lets anyone check what a desk did from its journal alone: it selects and dumps
// records, replays them, decides every request again, and signs checkpoints of the head.
package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// clockSlack is how far a clock may step back, as NTP makes it do, without being counted.
const clockSlack = time.Minute

// Records is a journal or a dump, from record 1.
type Records = iter.Seq2[journal.Record, error]

// Options say what the auditor knows from outside the journal.
type Options struct {
	// Signer says that the journal is the signer's, which records only the plans that it accepted.
	Signer bool
	// Owners pins the owner keys by fingerprint: no other key may enter without an owner's signature.
	Owners []domain.Address
	// Checkpoint is an earlier head that the journal must still contain.
	Checkpoint *Checkpoint
}

// Report says what was checked. After a fault it covers the records before that one.
type Report struct {
	Desk domain.Hash `json:"desk"`
	Head domain.Mark `json:"head"`
	Counts
	// OwnerKeys lists each set of owner keys on which the journal relies, oldest first.
	OwnerKeys []KeySet `json:"ownerKeys"`
}

// Counts is how much of each kind was decided or checked again.
type Counts struct {
	Requests       int `json:"requests"`
	Denials        int `json:"denials"`
	RuleApprovals  int `json:"ruleApprovals"`
	OwnerApprovals int `json:"ownerApprovals"`
	Starts         int `json:"starts"`
	Prepared       int `json:"prepared"`
	Attempts       int `json:"attempts"`
	Postchecks     int `json:"postchecks"`
	SimulatedSteps int `json:"simulatedSteps"`
	Changes        int `json:"changes"`        // grants, amendments, unfreezes, key changes and trusted builds
	Authorizations int `json:"authorizations"` // changes and approvals whose owner signatures held
	Copied         int `json:"copied"`         // taken from the other journal after a restore, and so not decided in this one
	Adopted        int `json:"adopted"`        // signatures taken over likewise
	ClockSetBack   int `json:"clockSetBack"`
}

// UnknownRulesError means that a decision was made by rules that this build lacks. It is no sign of forgery.
type UnknownRulesError struct {
	Seq     uint64
	Version int
}

func (e *UnknownRulesError) Error() string {
	return fmt.Sprintf("record %d was decided by version %d of the rules, and this build knows version %d: verify with the build that wrote it, or a later one",
		e.Seq, e.Version, domain.RulesVersion)
}

// Verify checks the hash chain and decides everything again. The first record that does not hold is
// a *journal.BadRecordError. Beyond a few bits per signed step, memory does not grow with history.
func Verify(ctx context.Context, records Records, options Options) (Report, error) {
	a := &auditor{options: options, report: Report{OwnerKeys: []KeySet{}}, nonces: nonceSet{}}
	err := inScratch(ctx, copying(namingUnreadable(records)), a.visit, func(replayed) error { return nil })
	if a.unfit != nil {
		return a.report, a.unfit
	}
	if bad, isBad := errors.AsType[*journal.BadRecordError](err); isBad && a.report.Head.Seq == bad.Seq {
		a.report.Head = a.previous // the audit passed it, and the fold did not
	}
	if err != nil {
		return a.report, err
	}
	return a.report, a.finish()
}

// namingUnreadable makes a record that cannot be read a bad one, as a torn line of a dump is.
func namingUnreadable(records Records) Records {
	return func(yield func(journal.Record, error) bool) {
		seq := uint64(0)
		for record, err := range records {
			seq++
			if _, named := errors.AsType[*journal.BadRecordError](err); err != nil && !named {
				err = &journal.BadRecordError{Seq: seq, Reason: err.Error()}
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

type auditor struct {
	options  Options
	report   Report
	previous domain.Mark
	lastTime domain.Time
	due      *sequel
	nonces   nonceSet
	unfit    error // why the audit cannot go on, through no fault of the record

	// The record being visited, and the state just before it.
	desk.Entry
	state desk.State
}

// sequel is an event that the desk always records straight after another.
type sequel struct {
	is    func(domain.Event) bool
	fault string
}

func (a *auditor) visit(before desk.State, entry desk.Entry) error {
	a.state, a.Entry = before, entry
	if err := a.form(); err != nil {
		return err
	}
	if err := a.event(); err != nil {
		return err
	}
	if a.lastTime.Sub(entry.Time) > clockSlack {
		a.report.ClockSetBack++
	}
	a.previous, a.report.Head, a.lastTime = a.report.Head, entry.Mark, entry.Time
	return nil
}

// form checks what holds for a record of any type.
func (a *auditor) form() error {
	if checkpoint := a.options.Checkpoint; checkpoint != nil && checkpoint.Head.Seq == a.Seq && checkpoint.Head.Hash != a.Hash {
		return errors.New("it is not the record that the checkpoint names: history was rewritten at or before it")
	}
	// A repeated or re-cased member could show another reader something that was never checked.
	again := journal.Record{
		Seq: a.Seq, Time: int64(a.Time), Type: a.Event.Type(), Actor: a.Actor,
		Data: domain.EncodeEvent(a.Event), Prev: journal.Hash(a.report.Head.Hash),
	}
	if again.Sum() != journal.Hash(a.Hash) {
		return errors.New("its data is not in the canonical encoding")
	}
	due := a.due
	if a.due = nil; due != nil && !due.is(a.Event) {
		return errors.New(due.fault)
	}
	return nil
}

func (a *auditor) event() error {
	switch e := a.Event.(type) {
	case *domain.DeskCreated:
		return a.created(e)
	case *domain.LedgerFunded:
		return a.funded(e)
	case *domain.SignerPaired:
		return a.paired(&e.Authority)
	case *domain.OperationRequested:
		return a.requested(e)
	case domain.OperationEvent:
		return a.operationEvent(e)
	}
	if proposal := domain.ProposalOf(a.Event); proposal != nil {
		return a.widened(proposal)
	}
	return nil // the rest only narrows authority or keeps books
}

func (a *auditor) created(e *domain.DeskCreated) error {
	if signers := e.Desk.IsZero(); signers != a.options.Signer {
		a.unfit = domain.Invalidf("this is a desk's journal: leave out --signer")
		if signers {
			a.unfit = domain.Invalidf("this is a signer's journal: add --signer")
		}
		return a.unfit
	}
	if checkpoint := a.options.Checkpoint; checkpoint != nil && checkpoint.Desk != e.Desk {
		return fmt.Errorf("it starts the journal of desk %s, and the checkpoint is of desk %s", e.Desk.Short(), checkpoint.Desk.Short())
	}
	a.report.Desk = e.Desk
	return nil
}

func (a *auditor) funded(e *domain.LedgerFunded) error {
	for _, earlier := range a.state.Funded() {
		if earlier.Asset.Address == e.Asset.Address {
			return fmt.Errorf("%s was funded before", domain.Quote(e.Asset.Symbol))
		}
	}
	return nil
}

// finish checks what only the end of the records can show.
func (a *auditor) finish() error {
	head := a.report.Head.Seq
	if checkpoint := a.options.Checkpoint; checkpoint != nil && head < checkpoint.Head.Seq {
		return &journal.BadRecordError{Seq: head + 1, Reason: fmt.Sprintf("it is missing, although the checkpoint names record %d: history was shortened", checkpoint.Head.Seq)}
	}
	if len(a.options.Owners) > 0 && len(a.report.OwnerKeys) == 0 {
		return domain.Errorf(domain.Unauthorized, "this journal has no owner keys, so nothing ties it to the owner that you named")
	}
	return nil
}
