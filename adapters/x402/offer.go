package x402

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Limits on what is taken from a seller.
const (
	maxEntries     = 32
	maxDescription = 500 // characters
	maxLabel       = 200 // characters of a content type or a claim
)

// ReadOffer finds the offer in a 402: in the header if there is one, else in the body.
func ReadOffer(header http.Header, body []byte) (Offer, error) {
	if value := header.Get(OfferHeader); value != "" {
		return DecodeHeader[Offer](value)
	}
	offer, err := decode[Offer](body)
	if err == nil && offer.Version == 0 {
		err = domain.Invalidf("it has no x402Version")
	}
	return offer, err
}

// ticket is all that sending an order at one price takes, but for the voucher.
type ticket struct {
	Order   desk.Order `json:"order"`
	Payment Payment    `json:"payment"`
}

// priced turns the 402 that answered an order into prices.
func priced(order desk.Order, r *reply) *desk.Offer {
	result := &desk.Offer{Method: order.Method, URL: order.URL}
	offer, err := ReadOffer(r.header, r.Body)
	if err != nil {
		result.Others = []string{"the site answered 402 without a readable x402 offer: " + err.Error()}
		return result
	}
	resource, _ := decode[Resource](offer.Resource) // it only describes
	description, extensions := resource.Description, identified(offer.Extensions, rand.Text())
	for _, raw := range offer.Accepts[:min(len(offer.Accepts), maxEntries)] {
		entry, terms, err := ParseEntry(offer.Version, raw)
		payment := Payment{Version: V2, Resource: offer.Resource, Accepted: raw, Extensions: extensions}
		if offer.Version == V1 {
			payment = Payment{Version: V1, Scheme: entry.Scheme, Network: entry.Network}
		}
		var packed []byte
		if err == nil {
			packed, err = marshal(ticket{order, payment})
		}
		if description = cmp.Or(description, entry.Description); err != nil {
			result.Others = append(result.Others, err.Error())
			continue
		}
		result.Prices = append(result.Prices, desk.Price{
			ChainID: terms.ChainID, Domain: terms.Domain, Payee: terms.Payee, Amount: terms.Amount, Seconds: terms.Seconds, Ticket: packed,
		})
	}
	if len(offer.Accepts) > maxEntries {
		result.Others = append(result.Others, fmt.Sprintf("only the first %d ways to pay were read", maxEntries))
	}
	result.Description = shown(description, maxDescription)
	return result
}

// identified adds an id to the extension payment-identifier, if the offer declares it. The id is
// random, since a seller may hand a stored reply to whoever knows it.
func identified(extensions json.RawMessage, id string) json.RawMessage {
	type object = map[string]json.RawMessage
	const name = "payment-identifier"
	if len(extensions) == 0 {
		return nil
	}
	all, _ := decode[object](extensions) // what cannot be read is echoed as it is
	extension, _ := decode[object](all[name])
	if extension == nil {
		return extensions
	}
	info, _ := decode[object](extension["info"])
	if info == nil {
		info = object{}
	}
	// Everything here was read as JSON, so it can be written.
	info["id"], _ = marshal(id)
	extension["info"], _ = marshal(info)
	all[name], _ = marshal(extension)
	extensions, _ = marshal(all)
	return extensions
}

// claim says in a few words what a reply says of its payment.
func claim(version Version, r *reply) string {
	result, err := DecodeHeader[Result](r.header.Get(version.ResultHeader()))
	var words string
	switch {
	case err == nil && result.Success:
		words = "settled " + result.Transaction
	case err == nil:
		words = "not settled: " + result.ErrorReason + " " + result.Transaction
	case r.Status == http.StatusPaymentRequired:
		offer, _ := ReadOffer(r.header, r.Body) // without one, no reason is given
		words = "refused: " + cmp.Or(offer.Error, "no reason given")
	}
	return shown(strings.TrimSpace(words), maxLabel)
}

// shown makes a seller's words short, and safe for one line of a terminal.
func shown(text string, most int) string {
	cut := func(text string) string {
		count := 0
		for at := range text {
			if count++; count > most {
				return text[:at] + "…"
			}
		}
		return text
	}
	return cut(domain.Visible(cut(text)))
}
