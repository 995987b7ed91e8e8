package desk

import (
	"cmp"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// Spending is what a mandate spent of one asset in consecutive, equal stretches of time.
type Spending struct {
	Asset   domain.Asset
	From    domain.Time
	Stretch time.Duration
	Amounts []domain.Amount
}

// Spending divides a mandate's life so far into at most 48 stretches, and sums each asset's spend
// in them. It costs one seek a stretch, however many payments there were.
func (d *Desk) Spending(id string) ([]Spending, error) {
	const most, fewest, day = 48, 12, 24 * time.Hour
	return Query(d.Books, domain.Owner, func(t *Txn) (all []Spending, err error) {
		mandate, err := t.mandate(id)
		if err != nil {
			return nil, err
		}
		for _, allowance := range mandate.Allowances {
			meterID := domain.MandateMeter(domain.MeterSpend, mandate.ID, allowance.Asset)
			meter := t.Meter(meterID)
			if meter.Spent.IsZero() {
				continue
			}
			end := max(meter.Last, t.Now)
			if mandate.Ended != "" {
				end = max(meter.Last, mandate.EndedAt)
			}
			stretch := time.Hour
			for _, longer := range []time.Duration{6 * time.Hour, day, 7 * day, 30 * day, 365 * day} {
				if end.Sub(meter.First) >= (most-1)*stretch {
					stretch = longer
				}
			}
			step := domain.Time(stretch.Milliseconds())
			count := min(max(end/step-meter.First/step+1, fewest), most)
			spending := Spending{Asset: allowance.Asset, From: (end/step - count + 1) * step, Stretch: stretch}
			before := t.SpentBy(meterID, spending.From-1)
			for i := range count {
				through := t.SpentBy(meterID, spending.From+(i+1)*step-1)
				spending.Amounts, before = append(spending.Amounts, through.Sub(before)), through
			}
			all = append(all, spending)
		}
		return all, nil
	})
}

// NetworksInUse lists the networks with assets. It leaves out the synthetic ledger on a desk that
// can pay on a real network and has neither a mandate nor a payment on the ledger.
func (d *Desk) NetworksInUse() (networks []*domain.Network) {
	for _, rail := range d.Rails {
		if len(rail.Network().Assets) > 0 {
			networks = append(networks, rail.Network())
		}
	}
	d.Do(domain.Owner, func(t *Txn) {
		used := func(asset domain.Asset) bool {
			return !t.Meter(domain.WalletMeter(domain.Synthetic, domain.SyntheticWallet, asset.Address)).Spent.IsZero() ||
				slices.ContainsFunc(t.Standing(""), func(m *domain.Mandate) bool { return m.Allowance(asset) != nil })
		}
		if len(networks) > 1 && t.Authority().Paired() {
			networks = slices.DeleteFunc(networks, func(n *domain.Network) bool { return n.Simulated() && !slices.ContainsFunc(n.Assets, used) })
		}
	})
	return networks
}

// Applied says what has become of a proposal that was drafted earlier: whether it has taken effect
// and, if not, why it no longer could.
func (d *Desk) Applied(proposal domain.Proposal) (applied bool, err error) {
	return Query(d.Books, domain.Owner, func(t *Txn) (bool, error) {
		if a := proposal.Authorization; a != nil {
			approved := slices.ContainsFunc(proposal.Change.Approve, func(plan domain.Plan) bool {
				op := t.Operation(plan.Operation)
				return op != nil && op.Approval != nil && op.Approval.Authorization != nil && op.Approval.Authorization.Nonce == a.Nonce
			})
			if approved || t.NonceUsed(a.Nonce) {
				return true, nil
			}
			if t.Now >= a.ExpiresAt {
				return false, domain.Errorf(domain.WrongState, "the time to sign it ran out at %s", a.ExpiresAt)
			}
		}
		_, err := d.admissible(t, &proposal.Change)
		return false, err
	})
}

// Sentences says of each plan what leaves, to whom and on which network, under the names that its request showed.
func (d *Desk) Sentences(plans []domain.Plan) (sentences []string) {
	d.Do(domain.Owner, func(t *Txn) {
		for i := range plans {
			if op := t.Operation(plans[i].Operation); op != nil {
				sentences = append(sentences, plans[i].Describe(func(to domain.Address) string { return cmp.Or(op.RecipientName(to), t.Contact(to).Name) }))
			}
		}
	})
	return sentences
}

// Abandonable reports whether Abandon would close a step.
func (d *Desk) Abandonable(key domain.OperationKey, line int) bool {
	return d.paces.get(domain.StepID{Operation: key, Step: line - 1}).nonceUsed
}
