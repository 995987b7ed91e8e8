package desk

import (
	"iter"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// PurchaseState is what the journal says of purchases as a whole.
type PurchaseState interface {
	// Purchases yields them newest first, from below a seq (0 for the top).
	Purchases(onlyUndelivered bool, below uint64) iter.Seq[*domain.Operation]
	// Sites yields what was spent at each, in the order of their names, from one on.
	Sites(from string) iter.Seq[SiteSpend]
}

// SiteSpend is what has been paid in one asset at one site.
type SiteSpend struct {
	Site        string
	Asset       domain.Asset
	Paid        PurchaseSum
	Undelivered PurchaseSum // the part of Paid for which nothing was delivered
}

// PurchaseSum counts purchases and adds up their prices.
type PurchaseSum struct {
	Count  int
	Amount domain.Amount
}

// SiteOf is the host, with any port, of a URL as domain.ParseURL writes it.
func SiteOf(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	site, _, _ := strings.Cut(rest, "/")
	return site
}

// PaidUndelivered reports whether an operation is a purchase whose money has left with nothing in return.
func PaidUndelivered(op *domain.Operation) bool {
	return op.Plan.Purchase() != nil && op.Steps[0].Paid() && !op.Steps[0].Delivered()
}

// PurchaseSummary is one line about a purchase.
type PurchaseSummary struct {
	Summary
	PurchaseView
	Price string // with the asset's symbol; empty if it was denied before any seller named one
}

// ListPurchases lists purchases, whatever became of them, or only those paid but not delivered.
func (d *Desk) ListPurchases(onlyUndelivered bool, cursor string) (Page[PurchaseSummary], error) {
	return Query(d.Books, domain.Owner, func(t *Txn) (Page[PurchaseSummary], error) {
		return paginate(cursor, DefaultPage, func(below uint64) iter.Seq2[uint64, *PurchaseSummary] {
			return func(yield func(uint64, *PurchaseSummary) bool) {
				for op := range t.Purchases(onlyUndelivered, below) {
					if !yield(op.Seq, purchaseSummary(op)) {
						return
					}
				}
			}
		})
	})
}

// purchaseSummary is nil for an operation whose key another has taken.
func purchaseSummary(op *domain.Operation) *PurchaseSummary {
	if op.Replaced {
		return nil
	}
	action, p := &op.Plan.Steps[0].Action, &op.Steps[0]
	summary := &PurchaseSummary{Summary: summaryOf(op), PurchaseView: PurchaseView{
		Method: action.Resource.Method, URL: action.Resource.URL, Delivered: p.Delivered(), Reply: p.Reply,
	}}
	if summary.Agent = op.Key().Requester(); !action.To.IsZero() {
		summary.Price = action.Asset.Format(action.Amount)
	}
	return summary
}

// SpendBySite lists sites by name, from one on. A page holds every asset of its sites.
func (d *Desk) SpendBySite(cursor string) (page Page[SiteSpend]) {
	d.Do(domain.Owner, func(t *Txn) {
		sites, last := 0, ""
		for spend := range t.Sites(cursor) {
			if spend.Site != last {
				if sites, last = sites+1, spend.Site; sites > DefaultPage {
					page.Cursor = spend.Site
					return
				}
			}
			if spend.Paid.Count > 0 { // otherwise a reorg has taken back all that was paid
				page.Items = append(page.Items, spend)
			}
		}
	})
	return page
}

// StoredReply reads the whole body of a seller's reply.
func (d *Desk) StoredReply(key domain.OperationKey) ([]byte, error) {
	return Query(d.Books, domain.Owner, func(t *Txn) ([]byte, error) {
		op, err := t.operation(key)
		if err != nil {
			return nil, err
		}
		if _, err := t.response(op, 0); err != nil {
			return nil, err
		}
		return t.Kept(op.ReplyKey()), nil
	})
}
