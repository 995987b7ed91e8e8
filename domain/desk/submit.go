package desk

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/plans"
)

// submission is a request of any kind on its way to becoming an operation.
type submission struct {
	key               domain.OperationKey
	lines             int
	memo              string
	executeOnApproval bool
	// unrecordedDenial makes a denial an error, for requests that come from strangers.
	unrecordedDenial bool
	// repeats reports whether an earlier operation under the same key had the same content.
	repeats func(*domain.Operation) bool
	// options reads the request in the present state, at least one way.
	options func(*Txn) ([]option, error)
	// requested, if set, is told of the new operation unless it is denied.
	requested func(*Txn, *domain.Operation)
}

// option is an intent with the mandate that it would draw on, if any.
type option struct {
	mandate *domain.Mandate
	intent  domain.Intent
}

// submit enters a request and returns its receipt.
func (d *Desk) submit(ctx context.Context, s submission) (Receipt, error) {
	seen, err := d.enter(ctx, s)
	if err != nil {
		return Receipt{}, err
	}
	return d.receipt(s.key.Requester(), seen), nil
}

// enter plans, judges and records a request, or returns the operation that its key already names.
func (d *Desk) enter(ctx context.Context, s submission) (seen snapshot, err error) {
	var chosen option
	err = d.withFacts(ctx, s.key.Requester(), func(t *Txn) ([]*domain.Question, error) {
		if err := t.settledEpoch(); err != nil {
			return nil, err
		}
		if op := t.Operation(s.key); op != nil {
			if !s.repeats(op) {
				return nil, domain.Errorf(domain.IDConflict, "operationId %s already names a different request, which is %s: repeat that one exactly, or use a new id for a new payment",
					s.key.ID(), op.Status())
			}
			t.Lapse(op)
			seen = t.snapshot(op)
			seen.repeated = true
			return nil, nil
		}
		if err := d.admit(t, s); err != nil {
			return nil, err
		}
		draft, allowed, err := d.choose(t, s, &chosen)
		switch {
		case err != nil:
			return nil, err
		case allowed:
			return []*domain.Question{draft.Question(true)}, nil
		}
		seen, err = d.record(ctx, t, s, chosen, nil) // no reading can turn a denial into a yes
		return nil, err
	}, func(t *Txn, facts []*domain.Facts) (err error) {
		seen, err = d.record(ctx, t, s, chosen, facts[0])
		return err
	})
	return seen, err
}

// admit refuses a new request that would pass one of the agent's limits.
func (d *Desk) admit(t *Txn, s submission) error {
	if t.Actor == domain.Owner {
		return nil
	}
	agent, exists := t.Agent(t.Actor)
	switch {
	case !exists || agent.Removed:
		return domain.Errorf(domain.Unauthorized, "this agent has been removed")
	case t.Unended(t.Actor) >= d.Limits.OpenRequests:
		return domain.Errorf(domain.LimitExceeded, "you have %d open requests, which is the limit: execute or cancel some, or wait for the owner", d.Limits.OpenRequests)
	case agent.Today(t.Now).Transfers+s.lines > d.Limits.TransfersPerDay:
		return domain.Errorf(domain.LimitExceeded, "you may request %d transfers a day, and this would be more: try after midnight UTC", d.Limits.TransfersPerDay)
	}
	return d.Room()
}

// choose picks the first option that needs no approval, else the first that is allowed, else the
// last, which is the newest mandate's.
func (d *Desk) choose(t *Txn, s submission, chosen *option) (draft *domain.Plan, allowed bool, err error) {
	options, err := s.options(t)
	if err != nil {
		return nil, false, err
	}
	for _, candidate := range options {
		plan, err := d.plan(t, s.key, candidate, nil)
		if err != nil {
			return nil, false, err
		}
		c := domain.Case{Plan: plan, Now: t.Now}
		fits := len(options) == 1 && plan.Simulated() || len(domain.Judge(t, c).Violations) == 0
		if fits && (len(options) == 1 || domain.WhyAsk(t, c) == "") {
			*chosen = candidate
			return plan, true, nil
		}
		if !allowed {
			*chosen, draft, allowed = candidate, plan, fits
		}
	}
	return draft, allowed, nil
}

func (d *Desk) plan(t *Txn, key domain.OperationKey, o option, facts *domain.Facts) (*domain.Plan, error) {
	plan := &domain.Plan{Desk: t.Authority().Desk, Operation: key, ExpiresAt: t.Now.Add(d.Limits.RequestLifetime)}
	if o.mandate != nil {
		plan.Mandate, plan.Version, plan.ExpiresAt = o.mandate.ID, o.mandate.Version, min(plan.ExpiresAt, o.mandate.ExpiresAt)
	}
	if settlement := o.intent.Settlement; settlement != nil { // once the voucher has expired, its transaction could only revert
		plan.ExpiresAt = min(plan.ExpiresAt, settlement.Voucher.Expiry())
	}
	from := t.Authority().Signer
	if o.intent.Network() == domain.Synthetic {
		from = domain.SyntheticWallet
	}
	var err error
	plan.Steps, err = plans.Steps(o.intent, from, facts)
	return plan, err
}

// record decides on a plan and journals the request with what follows from it.
func (d *Desk) record(ctx context.Context, t *Txn, s submission, o option, facts *domain.Facts) (snapshot, error) {
	plan, err := d.plan(t, s.key, o, facts)
	if err != nil {
		return snapshot{}, err
	}
	decision := domain.Decide(t, domain.Case{Plan: plan, Facts: facts, Now: t.Now})
	denied := len(decision.Violations) > 0
	if denied && s.unrecordedDenial {
		return snapshot{}, decision.Err()
	}
	if agent, _ := t.Agent(t.Actor); denied && agent.Today(t.Now).Denials >= d.Limits.DenialsPerDay {
		return snapshot{}, domain.Errorf(domain.LimitExceeded, "%d of your requests were denied today, which is the limit; this one would be too: %v",
			d.Limits.DenialsPerDay, decision.Err())
	}
	about := domain.About{Operation: s.key}
	t.Record(&domain.OperationRequested{
		About: about, Intent: o.intent, Plan: *plan, PlanHash: plan.Hash(),
		Memo: s.memo, ExecuteOnApproval: s.executeOnApproval, Decision: decision,
	})
	op := t.Operation(s.key)
	if !denied && s.requested != nil {
		s.requested(t, op)
	}
	switch {
	case denied:
		t.Note(Stopped(op, domain.Stop{Status: domain.Denied, Reason: decision.Violations[0].Code}))
	case decision.Ask == "":
		if t.Note(&domain.OperationApproved{About: about, ByRule: true}); s.executeOnApproval {
			d.start(ctx, t, op, nil)
		}
	}
	return t.snapshot(op), nil
}
