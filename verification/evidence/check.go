package evidence

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

func checkApproval(op *domain.Operation, e *domain.OperationApproved) error {
	if _, err := op.Request.Plan.Without(e.Omitted); err != nil {
		return err
	}
	if e.ByRule && e.Authorization != nil || !e.PlanHash.IsZero() && e.PlanHash != op.PlanHash {
		return errors.New("the approval is not of this plan")
	}
	return nil
}

// checkOutcome runs the postchecks again, and refuses a state that does not follow from what was seen.
func checkOutcome(ref domain.StepRef, e *domain.StepObserved) error {
	if ref.Operation.Plan.Simulated() {
		return nil
	}
	checks, err := verification.Outcome(ref, e)
	alike := func(a, b domain.Check) bool { return a.Code == b.Code && a.OK == b.OK && a.Advisory == b.Advisory }
	if checks != nil && !slices.EqualFunc(checks, e.Checks, alike) {
		return errors.New("the postchecks give another result when they are run again")
	}
	return err
}

// checkConsent recomputes the plan's hash and checks the owner's signatures.
func (d *dossier) checkConsent() error {
	if request := d.op.Request; request.PlanHash != request.Plan.Hash() {
		return errors.New("the plan does not match its hash")
	}
	state := &isolated{authority: domain.Authority{Desk: d.op.Plan.Desk}}
	change := domain.Change{Approve: []domain.Plan{*d.op.Plan}}
	if d.grant != nil {
		state.mandate.Grant, change = d.grant.Grant, domain.Change{Grant: &d.grant.Grant}
		if err := d.checkRules(state); err != nil {
			return fmt.Errorf("no rule of the grant could approve this plan: %w", err)
		}
	}
	a := d.authorization()
	if a == nil || d.owners == nil {
		return nil // listed as missing
	}
	state.authority.Epoch, state.authority.Owners, state.authority.Builds = a.Epoch, *d.owners, []domain.Hash{a.Build}
	consents, err := change.Consents(d.owners)
	if err != nil {
		return err
	}
	return domain.Authorize(state, a, consents[0], d.signed, verification.Proof)
}

// checkRules judges the plan as if it were the mandate's only one. What else was spent is for an
// audit of the whole journal.
func (d *dossier) checkRules(state *isolated) error {
	c := domain.Case{Plan: d.op.Plan, Now: d.op.Created}
	if c.Plan.Mandate != d.grant.Grant.ID || c.Plan.Operation.Requester() == domain.Owner {
		return errors.New("the plan names another mandate")
	}
	if err := d.grant.Grant.Validate(); err != nil {
		return err
	}
	if d.op.Request.Copied {
		c.Now = c.Plan.ExpiresAt - 1 // its record has the time of the restore
	}
	if err := domain.Judge(state, c).Err(); err != nil {
		return err
	}
	if why := domain.WhyAsk(state, c); why != "" {
		return errors.New(why)
	}
	return nil
}

// isolated is the state of a desk on which nothing else has happened. Without facts, the rules ask
// it nothing more than this.
type isolated struct {
	domain.State
	authority domain.Authority
	mandate   domain.Mandate
}

func (s *isolated) Authority() *domain.Authority                    { return &s.authority }
func (s *isolated) Mandate(string) *domain.Mandate                  { return &s.mandate }
func (*isolated) Meter(domain.MeterID) domain.Meter                 { return domain.Meter{} }
func (*isolated) SpentBy(domain.MeterID, domain.Time) domain.Amount { return domain.Amount{} }
func (*isolated) HasPaid(domain.Address) bool                       { return true } // for an audit to say
func (*isolated) NonceUsed(domain.Hash) bool                        { return false }
