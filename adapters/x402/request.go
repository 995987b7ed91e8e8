package x402

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Limits on an agent's headers.
const (
	maxOrderHeaders     = 50
	maxOrderHeaderBytes = 16 << 10
)

// reservedHeaders frame the request, carry the payment, or make a server take it for another URL.
var reservedHeaders = []string{
	"host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "expect", "content-length", "accept-encoding",
	"payment-signature", "payment-required", "payment-response", "x-payment", "x-payment-response",
	"forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url",
}

func checkOrder(order desk.Order) error {
	size := 0
	for name, value := range order.Headers {
		size += len(name) + len(value)
		// Some servers read an underscore as a hyphen.
		switch folded := strings.ReplaceAll(strings.ToLower(name), "_", "-"); {
		case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }):
			return domain.Invalidf("%s is not the name of a header", domain.Quote(name))
		case slices.Contains(reservedHeaders, folded) || strings.HasPrefix(folded, "proxy-"):
			return domain.Invalidf("header %s cannot be set: leave it out", domain.Quote(name))
		case !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
			return domain.Invalidf("the value of header %s must be text on one line", domain.Quote(name))
		}
	}
	switch {
	case len(order.Headers) > maxOrderHeaders || size > maxOrderHeaderBytes:
		return domain.Errorf(domain.LimitExceeded, "a request has at most %d headers, of %d KiB together", maxOrderHeaders, maxOrderHeaderBytes>>10)
	case !utf8.ValidString(order.Body):
		return domain.Invalidf("the body must be UTF-8 text")
	}
	return nil
}

// newRequest builds a request. If a connection breaks, net/http sends a request again by itself where
// it thinks that harmless. A paid one must not seem so, since the desk would never learn of the first try.
func newRequest(ctx context.Context, order desk.Order, u *url.URL, payment http.Header) *http.Request {
	request := &http.Request{Method: cmp.Or(order.Method, http.MethodGet), URL: u, Header: http.Header{"User-Agent": {"mandate"}, "Accept": {"*/*"}}}
	switch {
	case order.Body != "":
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(order.Body)), int64(len(order.Body))
		if request.Header.Set("Content-Type", "text/plain; charset=utf-8"); json.Valid([]byte(order.Body)) {
			request.Header.Set("Content-Type", "application/json")
		}
	case payment != nil && (request.Method == http.MethodGet || request.Method == http.MethodHead):
		// A body that cannot be rewound rules out a retry. This one leaves no trace on the wire.
		request.Body, request.TransferEncoding = io.NopCloser(strings.NewReader("")), []string{"identity"}
	}
	for name, value := range order.Headers {
		if name = http.CanonicalHeaderKey(name); strings.HasSuffix(name, "Idempotency-Key") {
			name = strings.ToLower(name) // the same to a server, but no licence to retry
		}
		request.Header[name] = []string{value}
	}
	maps.Copy(request.Header, payment)
	return request.WithContext(ctx)
}

func locationOf(from *url.URL, response *http.Response) string {
	location := response.Header.Get("Location")
	if location == "" || !slices.Contains([]int{301, 302, 303, 307, 308}, response.StatusCode) {
		return ""
	}
	if target, err := from.Parse(location); err == nil {
		return target.String()
	}
	return location
}

// redirected is the order that a redirect asks for. The agent's headers stay with their origin.
func redirected(order desk.Order, r *reply) (desk.Order, error) {
	from, err := domain.ParseURL(order.URL)
	if err != nil {
		return order, err
	}
	to, err := domain.ParseURL(r.location)
	if err != nil {
		return order, domain.Errorf(domain.URLNotAllowed, "%s", shown(err.Error(), 2*maxLabel))
	}
	if order.URL = to.String(); to.Scheme != from.Scheme || to.Host != from.Host {
		order.Headers = nil
	}
	if r.Status == http.StatusSeeOther && order.Method != http.MethodHead || r.Status < http.StatusSeeOther && order.Method == http.MethodPost {
		order.Method, order.Body = http.MethodGet, ""
	}
	return order, nil
}
