package x402

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// The shop's limits.
const (
	probeTimeout = 25 * time.Second
	// buyTimeout outlasts the agent's call: a slow reply has been paid for, and a repeat collects it.
	buyTimeout = 2 * time.Minute
	// idleTimeout is below the five seconds after which many servers drop a connection.
	idleTimeout    = 4 * time.Second
	maxIdle        = 256
	maxRedirects   = 5
	maxHeaderBytes = 2 * MaxMessageBytes
)

// Config sets up a Shop.
type Config struct {
	// ReplyBytes is the most that is kept of a reply, after decompression.
	ReplyBytes int64
	// OffLimits are URLs whose host and port no mandate opens: the desk's own, and its sources'.
	OffLimits []string

	// The rest replace the system's, for tests.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
	Roots   *x509.CertPool
}

// Shop implements desk.Shop. It is safe for concurrent use.
type Shop struct {
	replyBytes int64
	// Addresses are checked when a connection is made, so each reach has its own pool.
	transports map[domain.Reach]*http.Transport
}

// NewShop makes a shop. It uses no proxy, since that would hide which address is reached.
func NewShop(config Config) (*Shop, error) {
	g, err := newGuard(config)
	if err != nil {
		return nil, err
	}
	s := &Shop{replyBytes: config.ReplyBytes, transports: map[domain.Reach]*http.Transport{}}
	for _, reach := range []domain.Reach{domain.PublicOnly, domain.Named} {
		// With its own dialer a transport speaks only HTTP/1.1, whose retries newRequest can rule out.
		s.transports[reach] = &http.Transport{
			DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return g.connect(ctx, address, reach) },
			TLSClientConfig: &tls.Config{RootCAs: config.Roots, MinVersion: tls.VersionTLS12}, TLSHandshakeTimeout: dialTimeout,
			MaxIdleConns: maxIdle, MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: idleTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
		}
	}
	return s, nil
}

// Close drops idle connections.
func (s *Shop) Close() {
	for _, transport := range s.transports {
		transport.CloseIdleConnections()
	}
}

// Probe implements desk.Shop.
func (s *Shop) Probe(ctx context.Context, order desk.Order, permit desk.Permit) (*desk.Offer, error) {
	if err := checkOrder(order); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	r, err := s.send(ctx, order, nil, permit)
	if err == nil {
		order, r, err = s.follow(ctx, order, r, permit)
	}
	switch {
	case err != nil:
		return nil, err
	case r.Status != http.StatusPaymentRequired:
		return &desk.Offer{Method: order.Method, URL: order.URL, Free: &r.Answer}, nil
	}
	return priced(order, r), nil
}

// Buy implements desk.Shop. A redirect may have been paid for, so one that does not lead to the
// goods is itself the reply, with its target as the body.
func (s *Shop) Buy(ctx context.Context, packed []byte, voucher domain.SignedVoucher, permit desk.Permit) (*desk.Answer, error) {
	t, err := unpack(packed)
	if err != nil {
		return nil, err
	}
	t.Payment.Payload = Payload{Signature: voucher.Signature, Authorization: voucher.Voucher}
	payment, err := EncodeHeader(t.Payment)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, buyTimeout)
	defer cancel()
	r, err := s.send(ctx, t.Order, http.Header{t.Payment.Version.PaymentHeader(): {payment}}, permit)
	if err != nil {
		return nil, err
	}
	answer := r.Answer
	if r.location != "" {
		answer = desk.Answer{Status: r.Status, ContentType: "text/uri-list", Body: []byte(shown(r.location, domain.MaxURLLength))}
		if _, goods, err := s.follow(ctx, t.Order, r, permit); err == nil && goods.Status/100 == 2 {
			answer = goods.Answer
		}
	}
	answer.Claim = claim(t.Payment.Version, r)
	return &answer, nil
}

// reply is the answer to one request.
type reply struct {
	desk.Answer
	header   http.Header
	location string // where it redirects, if it does
}

// follow goes along redirects, never with a payment, and returns the last order with its reply.
func (s *Shop) follow(ctx context.Context, order desk.Order, r *reply, permit desk.Permit) (_ desk.Order, _ *reply, err error) {
	for hops := 0; r.location != ""; hops++ {
		if hops == maxRedirects {
			return order, nil, domain.Errorf(domain.SellerUnavailable, "the site redirects more than %d times", maxRedirects)
		}
		if order, err = redirected(order, r); err == nil {
			r, err = s.send(ctx, order, nil, permit)
		}
		if err != nil {
			cause := domain.AsError(err)
			return order, nil, domain.Errorf(cause.Code, "after a redirect: %s", cause.Message)
		}
	}
	return order, r, nil
}

// send makes one request, once.
func (s *Shop) send(ctx context.Context, order desk.Order, payment http.Header, permit desk.Permit) (*reply, error) {
	u, err := domain.ParseURL(order.URL)
	if err != nil {
		return nil, err
	}
	transport := s.transports[permit(u)]
	if transport == nil {
		return nil, domain.Errorf(domain.URLNotAllowed, "your mandate does not let you fetch %s", domain.Quote(u.Scheme+"://"+u.Host+u.EscapedPath()))
	}
	response, err := transport.RoundTrip(newRequest(ctx, order, u, payment))
	if err != nil {
		return nil, unreachable(u, err)
	}
	defer response.Body.Close()
	r := &reply{header: response.Header, location: locationOf(u, response)}
	r.Status, r.ContentType = response.StatusCode, shown(response.Header.Get("Content-Type"), maxLabel)
	if r.Status < http.StatusOK { // after a 101, no deadline would end the read
		return nil, domain.Errorf(domain.SellerUnavailable, "%s switched protocols", u.Host)
	}
	most := s.replyBytes
	if r.Status == http.StatusPaymentRequired && payment == nil {
		most = MaxMessageBytes + 1
	}
	if r.Body, err = io.ReadAll(io.LimitReader(response.Body, most+1)); err != nil && r.location == "" {
		return nil, unreachable(u, err)
	}
	if r.Cut = int64(len(r.Body)) > most; r.Cut {
		r.Body = r.Body[:most]
	}
	return r, nil
}

// unreachable names the kind of failure in its own words: Go's errors may quote the seller at any length.
func unreachable(u *url.URL, err error) error {
	if known, ok := errors.AsType[*domain.Error](err); ok {
		return known
	}
	what := "broke the connection, or did not answer in HTTP within the limits"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		what = "has a TLS certificate that is not trusted"
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		what = "did not answer in time"
	}
	return domain.Errorf(domain.SellerUnavailable, "%s %s", u.Host, what)
}

// Order implements desk.Shop.
func (*Shop) Order(packed []byte) (desk.Order, error) {
	t, err := unpack(packed)
	return t.Order, err
}

func unpack(packed []byte) (t ticket, _ error) {
	if json.Unmarshal(packed, &t) != nil {
		return t, domain.Errorf(domain.Internal, "the stored order cannot be read")
	}
	return t, nil
}
