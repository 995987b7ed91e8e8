package projections

import (
	"iter"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// A purchase costs one index row when it is requested and one row of sums when it is paid. Only
// one that is paid without being delivered has a third.

// siteAsset is one asset as spent at one site.
type siteAsset struct {
	site string
	account
}

// siteKey has no length prefix, so that sites come in the order of their names. No host holds a zero byte.
func siteKey(site string) key { return append(keyOf(rowSite).bytes([]byte(site)), 0) }

func (id siteAsset) rowKey() key { return siteKey(id.site).text(id.network).bytes(id.token[:]) }

func (s *state) listPurchase(op *domain.Operation) {
	if op.Plan.Purchase() != nil {
		s.batch.Set(keyOf(rowPurchase).number(op.Seq), nil)
	}
}

// tally moves a site's sums from a purchase's earlier footprint to its present one.
func (s *state) tally(ref domain.StepRef, before, after footprint) {
	action := &ref.Step().Action
	if action.Resource == nil || before.paid == after.paid && before.undelivered == after.undelivered {
		return
	}
	site := desk.SiteOf(action.Resource.URL)
	sums := s.sites.edit(s.batch, siteAsset{site, accountOf(action.Asset)})
	sums.Site, sums.Asset = site, action.Asset
	recount(&sums.Paid, action.Amount, before.paid, after.paid)
	recount(&sums.Undelivered, action.Amount, before.undelivered, after.undelivered)
	switch listed := keyOf(rowUndelivered).number(ref.Operation.Seq); {
	case after.undelivered && !before.undelivered:
		s.batch.Set(listed, nil)
	case before.undelivered && !after.undelivered:
		s.batch.Delete(listed)
	}
}

func recount(sum *desk.PurchaseSum, price domain.Amount, was, is bool) {
	switch {
	case is && !was:
		sum.Count, sum.Amount = sum.Count+1, sum.Amount.Add(price)
	case was && !is:
		sum.Count, sum.Amount = sum.Count-1, sum.Amount.Sub(price)
	}
}

func (s *state) Purchases(onlyUndelivered bool, below uint64) iter.Seq[*domain.Operation] {
	index := keyOf(rowPurchase)
	if onlyUndelivered {
		index = keyOf(rowUndelivered)
	}
	return func(yield func(*domain.Operation) bool) {
		for row := range s.batch.Descend(index, index.below(below)) {
			if !yield(s.readOperation(trailingNumber(row))) {
				return
			}
		}
	}
}

func (s *state) Sites(from string) iter.Seq[desk.SiteSpend] {
	return func(yield func(desk.SiteSpend) bool) {
		for _, row := range s.batch.Ascend(siteKey(from), keyOf(rowSite).end()) {
			if !yield(*decode[desk.SiteSpend](row)) {
				return
			}
		}
	}
}
