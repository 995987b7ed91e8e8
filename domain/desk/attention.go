package desk

import (
	"iter"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// Attention counts the open work that needs the owner.
type Attention struct {
	Stuck        int         // steps that were reported stuck and are still in no block
	Contradicted int         // steps, not yet final, on which the sources have contradicted each other
	WaitingSince domain.Time // when the oldest request that awaits approval was made, or zero
}

// Attention calls no network.
func (d *Desk) Attention() (a Attention) {
	d.Do(domain.Owner, func(t *Txn) {
		for _, op := range t.Open("") {
			if a.WaitingSince == 0 && op.Status() == domain.AwaitingApproval {
				a.WaitingSince = op.Created
			}
			for i := range op.Steps {
				p := &op.Steps[i]
				if p.Final || len(p.Alerts) == 0 {
					continue
				}
				if p.Inclusion == nil {
					a.Stuck++
				}
				if slices.Contains(p.Alerts, domain.SourcesContradict) {
					a.Contradicted++
				}
			}
		}
	})
	return a
}

// Asks is the requests that await approval, out of those recorded in a span of the journal.
type Asks struct {
	Count    int
	Overall  int                 // those outside the span too
	First    domain.OperationKey // the oldest in the span
	Sentence string              // what that one would pay; it holds no text of the agent's
}

// Asks looks at the requests of records from..to.
func (d *Desk) Asks(from, to uint64) (a Asks) {
	d.Do(domain.Owner, func(t *Txn) {
		for _, op := range t.Open("") {
			if op.Status() != domain.AwaitingApproval || op.Lapsed(t, t.Now) != nil {
				continue
			}
			if a.Overall++; op.Seq < from || op.Seq > to {
				continue
			}
			if a.Count++; a.Count == 1 {
				a.First, a.Sentence = op.Key(), withoutURL(op)
			}
		}
	})
	return a
}

// withoutURL describes a plan for a channel that must carry nothing that an agent chose to write.
func withoutURL(op *domain.Operation) string {
	if op.Plan.Purchase() == nil {
		return op.Plan.Describe(op.RecipientName)
	}
	step := op.Plan.Steps[0]
	step.Action.Resource = nil
	return "Send " + step.Describe("") + ", for a purchase from the web."
}

// BudgetUse is one limit of an active mandate.
type BudgetUse struct {
	domain.Gauge
	Mandate, Agent string
	Asset          domain.Asset
}

// Thousandths is the share of the limit that is spent or held, rounded down and at most 1000.
func (u BudgetUse) Thousandths() int {
	return int(u.Limit.Sub(u.Left()).Mul(domain.NewAmount(1000)).Div(u.Limit).Uint64())
}

// BudgetUses yields the totals, windows and gas budgets of some agents' active mandates; "" stands for
// every agent. It reads a few mandates at a time, so other calls never wait long.
func (d *Desk) BudgetUses(agents ...string) iter.Seq[BudgetUse] {
	const mandatesAtOnce = 128
	return func(yield func(BudgetUse) bool) {
		var ids []string
		d.Do(domain.Owner, func(t *Txn) {
			for _, agent := range agents {
				for _, mandate := range t.Standing(agent) {
					ids = append(ids, mandate.ID)
				}
			}
		})
		var uses []BudgetUse
		for chunk := range slices.Chunk(ids, mandatesAtOnce) {
			uses = uses[:0]
			d.Do(domain.Owner, func(t *Txn) {
				for _, id := range chunk {
					uses = t.appendUses(uses, t.Mandate(id))
				}
			})
			for _, use := range uses {
				if !yield(use) {
					return
				}
			}
		}
	}
}

func (t *Txn) appendUses(uses []BudgetUse, m *domain.Mandate) []BudgetUse {
	if mandateStatus(m, t.Now) != "active" {
		return uses
	}
	for i := range m.Allowances {
		for _, gauge := range m.Gauges(t, &m.Allowances[i], t.Now) {
			uses = append(uses, BudgetUse{gauge, m.ID, m.Agent, m.Allowances[i].Asset})
		}
	}
	for i := range m.GasBudgets {
		uses = append(uses, BudgetUse{m.GasGauge(t, &m.GasBudgets[i]), m.ID, m.Agent, m.GasBudgets[i].Coin})
	}
	return uses
}
