package config

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// DefaultListen is reachable from this machine only.
const DefaultListen = "127.0.0.1:4327"

type serverTable struct {
	Listen      string `toml:"listen"`
	PublicURL   string `toml:"public_url"`
	TLSCert     string `toml:"tls_cert"`
	TLSKey      string `toml:"tls_key"`
	BehindProxy bool   `toml:"behind_proxy"`
}

func (c *Config) readServer(t serverTable) (err error) {
	c.Listen = cmp.Or(strings.TrimSpace(t.Listen), DefaultListen)
	c.TLSCert, c.TLSKey, c.BehindProxy = t.TLSCert, t.TLSKey, t.BehindProxy
	if c.PublicURL, err = origin("server.public_url", t.PublicURL); err != nil {
		return err
	}
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return domain.Invalidf("server.tls_cert and server.tls_key go together: set both or neither")
	case c.PublicURL == "" && (c.TLSCert != "" || c.BehindProxy):
		return domain.Invalidf("server.tls_cert and server.behind_proxy need server.public_url, the https address that you open")
	}
	return c.Check(c.Listen)
}

// Check refuses an address to listen on that would expose the desk without TLS and a known host name.
func (c *Config) Check(listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return domain.Invalidf("cannot listen on %s: write a host and a port, such as %s", quote(listen), DefaultListen)
	}
	ip, _ := netip.ParseAddr(host)
	switch {
	case ip.IsLoopback() || strings.EqualFold(host, localhost):
		return nil
	case c.PublicURL == "":
		return domain.Invalidf("other machines can reach %s: set public_url under [server] to the desk's https address, or listen on %s", quote(listen), DefaultListen)
	case c.TLSCert == "" && !c.BehindProxy:
		return domain.Invalidf("other machines can reach %s: set tls_cert and tls_key under [server], or behind_proxy = true if a proxy ends TLS", quote(listen))
	}
	return nil
}

// A last label that starts with a letter tells a name from every spelling of an IP address.
var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9-]*$`)

// origin spells the public URL as a browser's Origin header does.
func origin(key, written string) (string, error) {
	text, err := expand(key, written)
	if err != nil || text == "" {
		return "", err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return "", domain.Invalidf("%s must be an https address, such as https://desk.example.org", key)
	}
	host := strings.ToLower(u.Hostname())
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	switch {
	case !hostName.MatchString(host):
		return "", domain.Invalidf("%s needs a host name in ASCII: passkeys do not work on an IP address", key)
	case u.User != nil || strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#"):
		return "", domain.Invalidf("%s may have no path, query or user name: give the desk a host name of its own", key)
	case err != nil || port == 0:
		return "", domain.Invalidf("%s must have a port from 1 to 65535", key)
	case port != 443:
		host += ":" + strconv.FormatUint(port, 10)
	}
	return "https://" + host, nil
}
