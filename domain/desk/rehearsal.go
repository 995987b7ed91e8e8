package desk

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/plans"
)

// rehearsal is the domain.State of a backtest: one mandate, and what it would have spent.
type rehearsal struct {
	mandate   domain.Mandate
	amends    string
	since     domain.Time
	authority domain.Authority
	spend     map[domain.MeterID][]runningSum
	claims    map[domain.ClaimID]domain.Claim
	paid      map[domain.Address]bool
}

type runningSum struct {
	at  domain.Time
	sum domain.Amount
}

func (r *rehearsal) Authority() *domain.Authority                    { return &r.authority }
func (r *rehearsal) Mandate(string) *domain.Mandate                  { return &r.mandate }
func (r *rehearsal) Operation(domain.OperationKey) *domain.Operation { return nil }
func (r *rehearsal) Claim(id domain.ClaimID) domain.Claim            { return r.claims[id] }
func (r *rehearsal) HasPaid(address domain.Address) bool             { return r.paid[address] }
func (r *rehearsal) NonceUsed(domain.Hash) bool                      { return false }

func (r *rehearsal) Unconfirmed(string) iter.Seq[domain.StepRef] {
	return slices.Values([]domain.StepRef(nil))
}

func (r *rehearsal) Meter(id domain.MeterID) domain.Meter {
	sums := r.spend[id]
	if len(sums) == 0 {
		return domain.Meter{}
	}
	last := sums[len(sums)-1]
	return domain.Meter{Spent: last.sum, First: sums[0].at, Last: last.at}
}

func (r *rehearsal) SpentBy(id domain.MeterID, t domain.Time) domain.Amount {
	sums := r.spend[id]
	if after := sort.Search(len(sums), func(i int) bool { return sums[i].at > t }); after > 0 {
		return sums[after-1].sum
	}
	return domain.Amount{}
}

// replay rules on a past request and books what it would have paid. It reports false for a request
// that is none of this mandate's business.
func (r *rehearsal) replay(op *domain.Operation) (*domain.Plan, Ruling, bool) {
	intent, plan := op.Request.Intent.Transfers, op.Request.Plan
	if bought := op.Request.Intent.Purchase; bought != nil && !bought.Payee.IsZero() { // without a payee, no price is known
		intent = &domain.Transfers{Asset: bought.Asset}
	}
	if intent == nil || op.Request.Copied {
		return nil, Ruling{}, false
	}
	i := slices.IndexFunc(r.mandate.Allowances, func(a domain.Allowance) bool {
		return a.Asset == intent.Asset || intent.Asset.Network == "" && named(a.Asset, intent.Asset.Symbol)
	})
	if i < 0 && (r.amends == "" || plan.Mandate != r.amends) {
		return nil, Ruling{}, false
	}
	if i >= 0 && intent.Asset.Network == "" {
		steps, err := r.reread(intent, r.mandate.Allowances[i].Asset, plan.Steps[0].Sender)
		if err != nil {
			return &plan, Ruling{FateDenied, domain.AsError(err).Code, err.Error()}, true
		}
		plan.Steps = steps
	}
	plan.Mandate, plan.Version, plan.ExpiresAt = r.mandate.ID, r.mandate.Version, math.MaxInt64
	ruling := rulingOf(domain.Decide(r, domain.Case{Plan: &plan, Now: op.Created}))
	if ruling.Fate != FateDenied {
		r.pay(op, &plan, ruling.Fate)
	}
	return &plan, ruling, true
}

// reread plans a request that no mandate covered, so that its asset and its names were never resolved.
func (r *rehearsal) reread(intent *domain.Transfers, asset domain.Asset, sender domain.Address) ([]domain.Step, error) {
	written := make([]TransferLine, len(intent.Lines))
	for i, line := range intent.Lines {
		written[i] = TransferLine{To: line.Name, Amount: domain.AmountText(line.Amount.Format(intent.Asset.Decimals)), Reference: line.Reference}
		if !line.To.IsZero() {
			written[i].To = line.To.String()
		}
	}
	lines, err := readLines(written, asset.Decimals, &r.mandate.Grant)
	if err != nil {
		return nil, err
	}
	return plans.Steps(domain.Intent{Transfers: &domain.Transfers{Asset: asset, Lines: lines}}, sender, nil)
}

// pay books an allowed plan as paid at once, but for the steps that would still have come to nothing.
func (r *rehearsal) pay(op *domain.Operation, plan *domain.Plan, fate Fate) {
	status := op.Status()
	ownerDeclined := op.Approval == nil && (status == domain.Rejected || status == domain.Expired)
	for i, step := range plan.Kept() {
		p, asset := &op.Steps[i], step.Action.Asset
		if p.Inclusion != nil {
			r.charge(domain.MeterFees, domain.Asset{Network: asset.Network}, p.Inclusion.Fee, op.Created)
		}
		lacksOnlyConsent := status == domain.Denied || fate == FateUnasked && (ownerDeclined || op.Plan.Omits(i))
		if p.Final && !p.Paid() && !lacksOnlyConsent {
			continue
		}
		if r.charge(domain.MeterSpend, asset, step.Action.Amount, op.Created); fate == FateUnasked {
			r.charge(domain.MeterUnasked, asset, step.Action.Amount, op.Created)
		}
		if r.paid == nil {
			r.paid = map[domain.Address]bool{}
		}
		r.paid[step.Action.To] = r.paid[step.Action.To] || !asset.Simulated()
		for _, id := range step.Claims(r.mandate.Agent) {
			r.claims[id] = domain.Claim{Paid: 1, PaidAt: op.Created, PaidBy: op.Key().ID()}
		}
	}
}

func (r *rehearsal) charge(kind domain.MeterKind, asset domain.Asset, amount domain.Amount, at domain.Time) {
	id := domain.MandateMeter(kind, r.mandate.ID, asset)
	meter := r.Meter(id)
	r.spend[id] = append(r.spend[id], runningSum{max(at, meter.Last), meter.Spent.Add(amount)})
}
