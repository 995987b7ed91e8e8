package evm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

const (
	hidden = "[hidden]"
	// shortestKey keeps parts such as "v3" and "rpc" from being struck out of ordinary words.
	shortestKey = 6
	maxScrubbed = 4096 // bytes of a source's text that are looked at
)

// label names a source by the last two parts of its host, since a sub-domain may be a key.
func label(index int, address *url.URL) string {
	host := address.Host
	if subdomains, domainName := splitHost(address); len(subdomains) > 0 {
		host = domainName
	}
	return fmt.Sprintf("source %d (%s)", index+1, domain.Visible(host))
}

func splitHost(address *url.URL) (subdomains []string, domainName string) {
	host := strings.TrimSuffix(address.Hostname(), ".")
	parts := strings.Split(host, ".")
	if net.ParseIP(host) != nil || len(parts) <= 2 {
		return nil, host
	}
	return parts[:len(parts)-2], strings.Join(parts[len(parts)-2:], ".")
}

// scrubber makes a source's own words safe for a journal, a log or an agent.
type scrubber struct{ secrets *regexp.Regexp }

// newScrubber hides every part of the sources' URLs that could be a key, any other URL, and any word
// long enough to be signed bytes or a part of their signature.
func newScrubber(sources []*source) *scrubber {
	var secrets []string
	for _, s := range sources {
		secrets = append(secrets, secretsOf(s.url)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	patterns := []string{`[a-z]+://\S+`, `[a-z0-9+/_-]{48,}`}
	for _, secret := range secrets {
		if secret = strings.ToValidUTF8(secret, "\ufffd"); secret != "" {
			patterns = append(patterns, regexp.QuoteMeta(secret))
		}
	}
	pattern := regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
	pattern.Longest()
	return &scrubber{secrets: pattern}
}

func secretsOf(address *url.URL) []string {
	parts, _ := splitHost(address)
	query, _ := url.QueryUnescape(address.RawQuery) // the raw form is listed as well
	for _, text := range []string{address.Path, address.EscapedPath(), address.RawQuery, query} {
		parts = append(append(parts, text), strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/&=;", r) })...)
	}
	secrets := slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestKey })
	if user := address.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, user.String(), user.Username(), password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	return secrets
}

// clean hides secrets, spells out what could command a terminal, and cuts the rest to maxDetail characters.
func (s *scrubber) clean(text string) string {
	if len(text) > maxScrubbed {
		text = text[:strings.LastIndexByte(text[:maxScrubbed], ' ')+1] + "…" // never within a key, whose start would survive
	}
	shown := []rune(domain.Visible(s.secrets.ReplaceAllLiteralString(text, hidden)))
	if len(shown) > maxDetail {
		return string(shown[:maxDetail]) + "…"
	}
	return string(shown)
}
