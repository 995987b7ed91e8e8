package config

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// endpoint is a URL that the desk calls.
type endpoint struct {
	url  string
	host string // in one spelling; "localhost" for every loopback address
	port int
	path string
}

func parseEndpoint(key, written string) (endpoint, error) {
	text, err := expand(key, written)
	if err != nil {
		return endpoint{}, err
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || strings.Contains(text, " ") {
		return endpoint{}, domain.Invalidf("%s must be a URL that starts with https:// or http:// and has no spaces", key)
	}
	e := endpoint{url: text, host: canonicalHost(u.Hostname()), path: strings.TrimRight(u.Path, "/")}
	e.port, err = strconv.Atoi(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	if err != nil || e.port < 1 || e.port > 65535 {
		return endpoint{}, domain.Invalidf("%s must have a port from 1 to 65535", key)
	}
	if u.Scheme == "http" && !private(e.host) {
		return endpoint{}, domain.Invalidf("%s needs https: plain http is only for this machine and private networks", key)
	}
	return e, nil
}

const localhost = "localhost"

func canonicalHost(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() {
			return localhost
		}
		return ip.String()
	}
	if strings.HasSuffix(host, "."+localhost) {
		return localhost
	}
	return host
}

// sharedSpace is the range of RFC 6598, in which Tailscale numbers its machines.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// private judges a canonical host by its spelling alone: reading the configuration asks no name server.
func private(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsPrivate() || sharedSpace.Contains(ip)
	}
	if !strings.Contains(host, ".") {
		// A container's or a neighbour's name, unless it is an address written as one number.
		_, err := strconv.ParseUint(host, 0, 64)
		return err != nil
	}
	return slices.ContainsFunc([]string{".local", ".internal", ".home.arpa"}, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}
