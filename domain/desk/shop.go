package desk

import (
	"context"
	"net/url"

	"github.com/mandate-desk/mandate/domain"
)

// Shop is how the desk talks to sellers. It decides nothing and holds no key.
type Shop interface {
	// Probe sends an order without payment, following the redirects that permit allows.
	Probe(ctx context.Context, order Order, permit Permit) (*Offer, error)
	// Buy sends the order of a ticket with a voucher. The voucher goes to the offer's URL only, never
	// along a redirect. An error means that no reply came, not that nothing was paid.
	Buy(ctx context.Context, ticket []byte, voucher domain.SignedVoucher, permit Permit) (*Answer, error)
	// Order is the request that a ticket would send.
	Order(ticket []byte) (Order, error)
}

// Permit says how far a URL may be reached. It is asked before every connection, redirects included.
type Permit func(*url.URL) domain.Reach

// Order is an HTTP request as an agent gives it.
type Order struct {
	URL     string            `json:"url"`
	Method  string            `json:"method,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// Offer is a seller's answer to an unpaid order.
type Offer struct {
	Method, URL string   // of the request that was answered, after redirects; the URL as domain.ParseURL gives it
	Free        *Answer  // set if no payment was asked for
	Description string   // the seller's words
	Prices      []Price  // those of scheme exact with EIP-3009, in the seller's order
	Others      []string // why each other way to pay is of no use, naming its scheme or network
}

// Price is one way to pay for an order.
type Price struct {
	ChainID uint64
	Domain  domain.TokenDomain // as the seller states it
	Payee   domain.Address
	Amount  domain.Amount
	Seconds int64
	Ticket  []byte // all that Buy needs to send the order at this price
}

// Answer is a seller's HTTP reply.
type Answer struct {
	Status      int
	ContentType string
	Body        []byte
	Cut         bool   // the body went on beyond Limits.ReplyBytes
	Claim       string // what the seller says of the payment, in a few words
}

// Vet reports whether a payee has a reputation. Whatever cannot be found out is a no.
type Vet func(ctx context.Context, payee domain.Address, rule *domain.Reputation) bool
