package domain

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// AnyURL is the URL prefix that stands for every public HTTPS host.
const AnyURL = "any"

// Limits on URLs.
const (
	MaxURLLength = 4096
	MaxURLs      = 200
)

var errLongURL = Errorf(LimitExceeded, "a URL has at most %d characters", MaxURLLength)

// ParseURL reads a URL to be fetched, into the one form that prefixes are matched against. It
// refuses what servers read in different ways, since a prefix would then bound nothing.
func ParseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); len(text) > MaxURLLength {
		return nil, errLongURL
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, Invalidf("%s is not a URL that starts with https:// or http://", Quote(text))
	}
	host, port := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), strings.TrimLeft(u.Port(), "0")
	_, notIP := netip.ParseAddr(host)
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case u.User != nil:
		return nil, Invalidf("a URL may not hold a user name or a password")
	case strings.ContainsFunc(host, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_:", r)
	}):
		return nil, Invalidf("host %s must be written in plain ASCII, without wildcards; use its xn-- form if it has one", Quote(host))
	case notIP != nil && (strings.Contains(host, ":") || slices.Contains(strings.Split(host, "."), "")):
		return nil, Invalidf("%s is neither a host name nor an IP address", Quote(u.Hostname()))
	case badPort != nil && u.Port() != "":
		return nil, Invalidf("a port is a number from 1 to 65535")
	case !utf8.ValidString(text):
		return nil, Invalidf("a URL must be valid UTF-8 text")
	case slices.ContainsFunc(strings.Split(secondReading.Replace(strings.ToLower(u.Path)), "/"), climbs):
		return nil, Invalidf("the path of %s has a . or .. segment: write it without", Quote(text))
	}
	if u.Scheme == "https" && port == "443" || u.Scheme == "http" && port == "80" {
		port = ""
	}
	u.Host, u.Fragment, u.RawFragment = strings.TrimSuffix(net.JoinHostPort(host, port), ":"), "", ""
	u.RawQuery = escapeQuery(u.RawQuery)
	if u.Path == "" {
		u.Path = "/"
	}
	if len(u.String()) > MaxURLLength { // escapes have made it longer
		return nil, errLongURL
	}
	return u, nil
}

// secondReading is what some servers make of a path whose escapes have been undone once.
var secondReading = strings.NewReplacer(`\`, "/", "%2f", "/", "%5c", "/", "%2e", ".")

// climbs also sees through path parameters and blanks, which some servers drop.
func climbs(segment string) bool {
	segment, _, _ = strings.Cut(segment, ";")
	segment = strings.TrimFunc(segment, func(r rune) bool { return r <= ' ' })
	return segment == "." || segment == ".." || strings.HasPrefix(segment, "..%")
}

// escapeQuery escapes the spaces and non-ASCII text that people leave bare, and nothing else.
func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, r := range query {
		if r <= ' ' || r > '~' {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// ParseURLPrefix reads "any" or a prefix. Without a scheme, it means https.
func ParseURLPrefix(text string) (string, error) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, AnyURL) {
		return AnyURL, nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := ParseURL(strings.TrimSuffix(text, "/*"))
	switch {
	case err != nil:
		return "", err
	case u.RawQuery != "" || u.ForceQuery || strings.Contains(u.Path, "*"):
		return "", Invalidf("URL prefix %s has a query or a wildcard; a prefix is a host and whole path segments", Quote(text))
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Reach says whether a mandate lets the desk fetch a URL.
type Reach int

// The reaches, from the least to the most.
const (
	Forbidden  Reach = iota
	PublicOnly       // only if the host turns out to have a public address
	Named            // the owner named the host, so its address may be private too
)

// Reach matches a parsed URL on scheme, host, port and whole path segments.
func (g *Grant) Reach(u *url.URL) (reach Reach) {
	place := u.Scheme + "://" + u.Host + u.EscapedPath()
	for _, prefix := range g.URLs {
		if rest, found := strings.CutPrefix(place, prefix); found && (rest == "" || rest[0] == '/') {
			return Named
		}
		if prefix == AnyURL && u.Scheme == "https" {
			reach = PublicOnly
		}
	}
	return reach
}
