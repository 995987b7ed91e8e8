package domain

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// Bounds on the lifetime that a seller may ask for. A voucher that is never collected holds budget
// for that long, and then until a later block is final.
const (
	MinVoucherSeconds = 10
	MaxVoucherSeconds = 300
)

// Resource is what a purchase buys.
type Resource struct {
	Method    string `json:"method"`
	URL       string `json:"url"`       // where the payment goes, after redirects
	Request   Hash   `json:"request"`   // of method, URL, headers and body as the agent gave them
	MaxAmount Amount `json:"maxAmount"` // the agent's own bound on the price
	// Vetted means that the payee had the reputation that the mandate asks for. Only the desk reads that.
	Vetted bool `json:"vetted,omitzero"`
}

// Purchase pays a seller's price for a resource. Without a payee it was denied before any seller was asked.
type Purchase struct {
	Resource Resource `json:"resource"`
	Asset    Asset    `json:"asset"`
	Payee    Address  `json:"payee,omitzero"`
	Price    Amount   `json:"price"`
	Seconds  int64    `json:"seconds"` // the seller's wish for the voucher's lifetime
}

// Settlement pays the gas to have somebody else's voucher paid.
type Settlement struct {
	Asset   Asset         `json:"asset"`
	Voucher SignedVoucher `json:"voucher"`
}

// PayeePolicy says whom purchases may pay, besides the mandate's recipients.
type PayeePolicy string

// The payee policies.
const (
	AnyPayee     PayeePolicy = ""       // whoever a permitted URL names
	ListedPayees PayeePolicy = "listed" // nobody else
	AskFirstTime PayeePolicy = "ask"    // the owner approves a payee that the desk has never paid
)

// Reputation is what chosen reviewers must have said of a payee, under ERC-8004, for a rule to approve it.
type Reputation struct {
	Reviewers  []Address `json:"reviewers"`
	MinReviews int       `json:"minReviews"`
	MinScore   int       `json:"minScore"` // the least mean, from 0 to 100
}

// MaxReviewers bounds the reviewers of one mandate.
const MaxReviewers = 50

func (g *Grant) validatePurchases() error {
	for _, prefix := range g.URLs {
		if parsed, err := ParseURLPrefix(prefix); err != nil || parsed != prefix {
			return Invalidf("%s is not a URL prefix", Quote(prefix))
		}
	}
	switch r := g.Reputation; {
	case len(g.URLs) > MaxURLs:
		return Errorf(LimitExceeded, "a mandate lists at most %d URL prefixes", MaxURLs)
	case len(g.URLs) == 0 && (g.Payees != AnyPayee || r != nil):
		return Invalidf("rules for payees need a URL at which the agent may buy")
	case !slices.Contains([]PayeePolicy{AnyPayee, ListedPayees, AskFirstTime}, g.Payees):
		return Invalidf("payees are any, listed or ask, not %s", Quote(string(g.Payees)))
	case g.Payees == ListedPayees && len(g.Recipients) == 0:
		return Invalidf("only listed payees may be paid, and none is listed")
	case r != nil && (len(r.Reviewers) == 0 || len(r.Reviewers) > MaxReviewers || r.MinReviews < 1 || r.MinScore < 0 || r.MinScore > 100):
		return Invalidf("a reputation rule needs 1 to %d reviewers, at least one review, and a score from 0 to 100", MaxReviewers)
	}
	return nil
}

func (g *Grant) describePurchases() (lines []string) {
	for _, prefix := range g.URLs {
		if prefix == AnyURL {
			lines = append(lines, "It may buy from any public HTTPS site.")
		} else {
			lines = append(lines, "It may buy from "+prefix+" and what lies below it.")
		}
	}
	switch {
	case g.Payees == ListedPayees:
		lines = append(lines, "Purchases may pay only the listed addresses.")
	case g.Payees == AskFirstTime:
		lines = append(lines, "A purchase from a payee that was never paid before needs your approval.")
	case len(g.URLs) > 0 && g.Reputation == nil:
		lines = append(lines, "A purchase pays whatever address the site names.")
	}
	if r := g.Reputation; r != nil {
		var reviewers []string
		for _, reviewer := range r.Reviewers {
			reviewers = append(reviewers, reviewer.String())
		}
		lines = append(lines, fmt.Sprintf("An unlisted payee needs your approval unless it has %d or more reviews, averaging at least %d of 100, from %s.", r.MinReviews, r.MinScore, strings.Join(reviewers, " or ")))
	}
	return lines
}

// purchase runs the rules that only a purchase has.
func (j *judgement) purchase(m *Mandate, line int, action *Action) {
	resource := action.Resource
	u, err := ParseURL(resource.URL)
	_, listed := m.Listed(action.To)
	switch {
	case err != nil || m.Reach(u) == Forbidden:
		j.deny(URLNotAllowed, line, "mandate %s does not let you buy from %s", m.ID, Quote(resource.URL))
	case action.To.IsZero():
		j.deny(RecipientNotAllowed, line, "no seller has named a payee")
	case m.Payees == ListedPayees && !listed:
		j.deny(RecipientNotAllowed, line, "the seller wants %s paid, which is not among the mandate's recipients", action.To)
	case action.Amount.Greater(resource.MaxAmount):
		j.deny(PriceAboveMax, line, "the price is %s, over your maxAmount of %s", action.Asset.Format(action.Amount), action.Asset.Format(resource.MaxAmount))
	}
}

// whyAskAbout says why a step's recipient needs the owner, or returns "".
func whyAskAbout(s State, m *Mandate, action *Action) string {
	switch _, listed := m.Listed(action.To); {
	case listed:
	case action.Kind != ActionPurchase:
		return "the mandate does not list " + action.To.String()
	case m.Reputation != nil && !action.Resource.Vetted:
		return "the payee " + action.To.String() + " is not known to have the reputation that the mandate asks for"
	case m.Payees == AskFirstTime && !s.HasPaid(action.To):
		return "the payee " + action.To.String() + " has never been paid before"
	}
	return ""
}

// Reply describes a seller's answer to a paid request. Its body lies beside the journal, for a time.
type Reply struct {
	Status      int    `json:"status"`
	ContentType string `json:"contentType,omitempty"`
	Size        int    `json:"size"`
	SHA256      Hash   `json:"sha256"`
	Cut         bool   `json:"cut,omitzero"`    // the body went on beyond the limit on replies
	Claim       string `json:"claim,omitempty"` // what the seller says of the payment; only the chain is believed
}

// Delivered reports whether the seller has handed over what was bought.
func (p *Progress) Delivered() bool { return p.Reply != nil && p.Reply.Status/100 == 2 }

// Purchase is the resource that the plan buys, or nil.
func (p *Plan) Purchase() *Resource { return p.Steps[0].Action.Resource }

// TicketKey names the bytes that sending a purchase takes. They may hold the agent's secrets, so they
// lie beside the journal until the step is final.
func (o *Operation) TicketKey() Hash { return o.keptKey('t') }

// ReplyKey names the stored body of a purchase's reply.
func (o *Operation) ReplyKey() Hash { return o.keptKey('r') }

// keptKey rises with the operation's seq, so that the store appends what it keeps instead of scattering it.
func (o *Operation) keptKey(kind byte) (key Hash) {
	key[0] = kind
	binary.BigEndian.PutUint64(key[1:], o.Seq)
	return key
}
