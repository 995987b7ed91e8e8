package workspace

import (
	"io"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// order is what a purchase asks for, from its plan.
type order struct {
	*domain.Resource
	Site        string
	Price       string // empty if it was denied before any seller named one
	Payee, Name string
	Ask         string // why it waits for the owner
	Undelivered bool
}

// orderOf is nil for anything but a purchase.
func orderOf(review desk.Review) *order {
	resource := review.Plan.Purchase()
	if resource == nil {
		return nil
	}
	o := &order{Resource: resource, Site: desk.SiteOf(resource.URL), Undelivered: review.PaidAt != "" && !review.Purchase.Delivered}
	if action := review.Plan.Steps[0].Action; !action.To.IsZero() {
		o.Price, o.Payee, o.Name = action.Asset.Format(action.Amount), review.Steps[0].To, review.Steps[0].Name
	}
	if review.Status == domain.AwaitingApproval {
		o.Ask = review.Ask
	}
	return o
}

func undelivered(summary desk.Summary) bool { return summary.Reason == domain.NotDelivered }

// goods are a seller's reply.
type goods struct {
	*domain.Reply
	Delivered bool
	Start     *desk.Response // nil once the body is no longer stored
	Download  string
}

// Text is the start of the body, with spaces for the tabs that a page would spell out.
func (g *goods) Text() string { return strings.ReplaceAll(g.Start.Body, "\t", "  ") }

// goodsOf is nil unless a seller has replied.
func (ws *Workspace) goodsOf(review desk.Review) *goods {
	if review.Purchase == nil || review.Purchase.Reply == nil {
		return nil
	}
	key := review.Plan.Operation
	start, _ := ws.Desk.ReadResponse(domain.Owner, key, 0) // it fails only if the body is gone, which the page says
	return &goods{Reply: review.Purchase.Reply, Delivered: review.Purchase.Delivered, Start: start, Download: operationPath(key) + "/reply"}
}

// downloadReply ignores the type that the seller named, so that no browser shows or runs the file.
func (ws *Workspace) downloadReply(v *visit) error {
	body, err := ws.Desk.StoredReply(v.operationKey())
	if err != nil {
		return err
	}
	return v.download("reply-"+fileName(v.operationKey())+".bin", "application/octet-stream", func(w io.Writer) error {
		_, err := w.Write(body)
		return err
	})
}

type purchasesPage struct {
	Sites       []desk.SiteSpend
	MoreSites   string
	Purchases   []desk.PurchaseSummary
	Older       string
	Undelivered bool // only those are listed
}

func (ws *Workspace) showPurchases(v *visit) error {
	page := purchasesPage{Undelivered: v.field("undelivered") != ""}
	found, err := ws.Desk.ListPurchases(page.Undelivered, v.field("cursor"))
	if err != nil {
		return err
	}
	sites := ws.Desk.SpendBySite(v.field("sites"))
	page.Purchases, page.Older = found.Items, v.pageLink(found.Cursor)
	page.Sites, page.MoreSites = sites.Items, v.linkWith("sites", sites.Cursor)
	return v.show("purchases", "Purchases", page)
}
