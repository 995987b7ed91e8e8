package desk

import (
	"cmp"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// Overview is what the journal alone says of a desk at one record.
type Overview struct {
	Head     domain.Mark   `json:"head"`
	Time     domain.Time   `json:"time"`
	Frozen   bool          `json:"frozen"`
	Balances []Holding     `json:"balances" doc:"On the synthetic ledger; a chain's balances are not in the journal"`
	Mandates []MandateView `json:"mandates" doc:"All that have not ended, and the latest of the others"`
	Open     []Summary     `json:"open"`
}

// Overview reads balances, mandates and open operations without calling a rail or recording anything.
func (b Books) Overview() Overview {
	o := Overview{Balances: []Holding{}, Mandates: []MandateView{}, Open: []Summary{}}
	b.Do(domain.Owner, func(t *Txn) {
		o.Head, o.Time, o.Frozen = t.Head(), t.Now, t.Authority().Frozen()
		for _, sum := range t.Funded() {
			meter, decimals := t.Meter(domain.WalletMeter(domain.Synthetic, domain.SyntheticWallet, sum.Asset.Address)), sum.Asset.Decimals
			balance := sum.Amount.Sub(meter.Spent)
			o.Balances = append(o.Balances, Holding{sum.Asset.Symbol, balance.Format(decimals), meter.Held.Format(decimals), balance.Sub(meter.Held).Format(decimals)})
		}
		mandates, looked := slices.Clone(t.Standing("")), 0
		for mandate := range t.Mandates("", 0) {
			if looked++; looked > DefaultPage {
				break
			}
			if mandate.Ended != "" {
				mandates = append(mandates, mandate)
			}
		}
		slices.SortFunc(mandates, func(x, y *domain.Mandate) int { return cmp.Compare(x.Seq, y.Seq) })
		for _, mandate := range mandates {
			o.Mandates = append(o.Mandates, t.mandateView(mandate, false))
		}
		for _, op := range t.Open("") {
			summary := summaryOf(op)
			summary.Agent = op.Key().Requester()
			o.Open = append(o.Open, summary)
		}
	})
	return o
}

// Knows reports whether a name is the owner's or was ever an agent's. A signer knows agents only by their mandates.
func (t *Txn) Knows(requester string) bool {
	for range t.Mandates(requester, 0) {
		return true
	}
	_, exists := t.Agent(requester)
	return exists || requester == domain.Owner
}
