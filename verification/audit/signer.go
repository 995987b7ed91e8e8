package audit

import (
	"errors"
	"fmt"

	"github.com/mandate-desk/mandate/domain"
)

// admitted checks a request in the signer's journal. The signer judges a plan as it was approved,
// less the lines that the owner left out, so its decision is checked at the next record.
func (a *auditor) admitted(e *domain.OperationRequested) error {
	if len(e.Decision.Violations) > 0 || e.Plan.Simulated() {
		return errors.New("a signer records neither denied nor simulated plans")
	}
	a.due = &sequel{
		is: func(event domain.Event) bool {
			approval, approves := event.(*domain.OperationApproved)
			return approves && approval.Operation == e.Operation
		},
		fault: "a signer records a request only together with its approval",
	}
	a.report.Requests++
	return nil
}

// accepted decides again as the signer did: by its own meters, and without the desk's balances.
func (a *auditor) accepted(op *domain.Operation, e *domain.OperationApproved) error {
	plan, err := op.Plan.Without(e.Omitted)
	if err != nil {
		return err
	}
	c := domain.Case{Plan: plan, Now: a.Time, HeadTime: op.Request.Decision.HeadTime}
	if err := a.rulesHold(c); err != nil {
		return err
	}
	if err := sameGauges(domain.Judge(a.state, c).Gauges, op.Request.Decision.Gauges); err != nil {
		return err
	}
	if !e.ByRule {
		a.report.OwnerApprovals++
		return a.consented(&domain.Change{Approve: []domain.Plan{*plan}}, e.Authorization)
	}
	if why := domain.WhyAsk(a.state, c); why != "" {
		return fmt.Errorf("a rule approves a plan that needs the owner, because %s", domain.Visible(why))
	}
	a.report.RuleApprovals++
	return nil
}
