package domain

import (
	"net"
	"net/url"
	"slices"
	"strings"
)

// AnyURL, as a mandate's URL prefix, stands for every public HTTPS host.
const AnyURL = "any"

// Limits on URLs.
const (
	MaxURLLength = 4096
	MaxURLs      = 200
)

// ParseURL reads a URL to be fetched, into the one form that prefixes are matched against. It
// refuses what servers read in different ways, since a prefix would then bound nothing.
func ParseURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); len(text) > MaxURLLength {
		return nil, Errorf(LimitExceeded, "a URL has at most %d characters", MaxURLLength)
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, Invalidf("%s is not a URL that starts with https:// or http://", Quote(text))
	}
	host, port := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), strings.TrimLeft(u.Port(), "0")
	switch {
	case u.User != nil:
		return nil, Invalidf("a URL may not hold a user name or a password")
	case strings.ContainsFunc(host, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_:", r)
	}):
		return nil, Invalidf("host %s must be written in plain ASCII, without wildcards; use its xn-- form if it has one", Quote(host))
	case port == "" && u.Port() != "":
		return nil, Invalidf("port 0 cannot be reached")
	case slices.ContainsFunc(strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' || r == '\\' }), climbs):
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
	return u, nil
}

// climbs also sees through path parameters and a second layer of escapes, which some servers undo.
func climbs(segment string) bool {
	segment, _, _ = strings.Cut(strings.ToLower(segment), ";")
	segment = strings.ReplaceAll(segment, "%2e", ".")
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
	case u.RawQuery != "" || strings.Contains(u.Path, "*"):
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
