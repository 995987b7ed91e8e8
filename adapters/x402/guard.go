package x402

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

const (
	dialTimeout    = 15 * time.Second // resolving, and every address
	addressTimeout = 4 * time.Second  // one address, where others remain
)

// guard makes connections. It dials the very addresses that it has checked, so a name cannot change between the two.
type guard struct {
	offLimits []endpoint
	resolve   func(context.Context, string) ([]netip.Addr, error)
	dial      func(context.Context, netip.AddrPort) (net.Conn, error)
}

type endpoint struct {
	host string
	port uint16
}

func parseEndpoint(host, port string) (endpoint, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	return endpoint{strings.TrimSuffix(strings.ToLower(host), "."), uint16(number)}, err
}

func newGuard(config Config) (*guard, error) {
	g := &guard{resolve: config.Resolve, dial: config.Dial}
	if g.resolve == nil {
		g.resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if g.dial == nil {
		g.dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		}
	}
	for i, text := range config.OffLimits {
		var closed endpoint
		u, err := url.Parse(text)
		if err == nil {
			closed, err = parseEndpoint(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
		}
		if err != nil { // its text may hold a key
			return nil, domain.Invalidf("URL %d of those that are off limits has no valid host and port", i+1)
		}
		g.offLimits = append(g.offLimits, closed)
	}
	return g, nil
}

func (g *guard) connect(ctx context.Context, address string, reach domain.Reach) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(address) // the port is then empty
	target, err := parseEndpoint(host, port)
	if err != nil {
		return nil, domain.Errorf(domain.URLNotAllowed, "%s has no valid port", domain.Quote(address))
	}
	ips, err := g.addresses(ctx, target.host)
	if err != nil || len(ips) == 0 {
		return nil, domain.Errorf(domain.SellerUnavailable, "the name %s cannot be resolved", host)
	}
	for _, ip := range ips {
		switch {
		case slices.ContainsFunc(g.offLimits, func(closed endpoint) bool { return g.leadsTo(ctx, target, ip, closed) }):
			return nil, domain.Errorf(domain.URLNotAllowed, "%s is the desk itself or one of its sources, which no mandate opens", address)
		case reach != domain.Named && !public(ip):
			return nil, domain.Errorf(domain.URLNotAllowed, "%s has an address that is not public, and your mandate does not name that host", host)
		}
	}
	for i, ip := range ips {
		patience := addressTimeout
		if i == len(ips)-1 {
			patience = dialTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, patience)
		conn, err := g.dial(attempt, netip.AddrPortFrom(ip, target.port))
		if cancel(); err == nil {
			return conn, nil
		}
	}
	return nil, domain.Errorf(domain.SellerUnavailable, "%s cannot be connected to", address)
}

// addresses keeps a literal as it is written. Resolvers give IPv4 addresses in either form.
func (g *guard) addresses(ctx context.Context, host string) (ips []netip.Addr, _ error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}, nil
	}
	found, err := g.resolve(ctx, host)
	for _, ip := range found {
		ips = append(ips, ip.Unmap())
	}
	return ips, err
}

// leadsTo reports whether a target, at one of its addresses, is a closed endpoint. Two names on one
// public address are different sites, as behind any content network.
func (g *guard) leadsTo(ctx context.Context, target endpoint, ip netip.Addr, closed endpoint) bool {
	if target == closed || target.port != closed.port {
		return target == closed
	}
	if _, err := netip.ParseAddr(closed.host); err != nil && public(ip) {
		return false
	}
	others, err := g.addresses(ctx, closed.host)
	return err != nil || slices.ContainsFunc(others, func(other netip.Addr) bool {
		return plain(ip) == plain(other) || local(plain(other)) && local(plain(ip))
	})
}

var (
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
	globalV6 = netip.MustParsePrefix("2000::/3")
	// special are the ranges, besides private ones, that pass for global unicast and are not the public internet.
	special = prefixes("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24",
		"203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// public is false for every IPv6 form that wraps an IPv4 address.
func public(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || globalV6.Contains(ip)) &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// plain unwraps an IPv4 address from its IPv6 forms.
func plain(ip netip.Addr) netip.Addr {
	if ip = ip.WithZone("").Unmap(); nat64.Contains(ip) {
		return netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip
}

// local reports whether an address is, or may be, this machine's.
func local(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(address net.Addr) bool {
		prefix, err := netip.ParsePrefix(address.String())
		return err == nil && prefix.Addr().Unmap() == ip
	})
}
