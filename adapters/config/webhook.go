package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

const (
	maxWebhooks    = 16
	minSecretBytes = 24
)

// Format is the shape of a webhook's requests.
type Format string

// The formats.
const (
	Standard Format = "standard"
	Ntfy     Format = "ntfy"
	Slack    Format = "slack"
)

// Notice is a kind of thing that the owner is told.
type Notice string

// The kinds of notice.
const (
	ApprovalWanted    Notice = "approval.wanted"
	StepStuck         Notice = "step.stuck"
	SourcesContradict Notice = "sources.contradict"
	BudgetNearlyUsed  Notice = "budget.nearly_used"
	SignerUnavailable Notice = "signer.unavailable"
)

// Notices lists every kind of notice.
func Notices() []Notice {
	return []Notice{ApprovalWanted, StepStuck, SourcesContradict, BudgetNearlyUsed, SignerUnavailable}
}

// Webhook is one place where the owner is told things. Its URL, secret and token are never printed or serialized.
type Webhook struct {
	Name   string
	Format Format
	Events []Notice
	URL    string `json:"-"`
	Secret []byte `json:"-"` // the signing key; empty for no signature
	Token  string `json:"-"` // sent as a bearer token, unless empty
}

// String leaves out the URL, the secret and the token.
func (w Webhook) String() string { return fmt.Sprintf("%s (%s)", w.Name, w.Format) }

// GoString leaves out the URL, the secret and the token.
func (w Webhook) GoString() string { return w.String() }

type webhookTable struct {
	URL    string    `toml:"url"`
	Format string    `toml:"format"`
	Secret string    `toml:"secret"`
	Token  string    `toml:"token"`
	Events *[]string `toml:"events"`
}

func readWebhooks(written map[string]webhookTable) ([]Webhook, error) {
	names, tables, err := byName("webhooks", written, maxWebhooks)
	if err != nil {
		return nil, err
	}
	var hooks []Webhook
	for _, name := range names {
		hook, err := tables[name].webhook(name)
		if err != nil {
			return nil, err
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

func (t webhookTable) webhook(name string) (Webhook, error) {
	key := "webhooks." + name
	target, urlErr := parseEndpoint(key+".url", t.URL)
	secret, secretErr := signingKey(key+".secret", t.Secret)
	token, tokenErr := expand(key+".token", t.Token)
	events, eventsErr := notices(key+".events", t.Events)
	if err := cmp.Or(urlErr, secretErr, tokenErr, eventsErr); err != nil {
		return Webhook{}, err
	}
	format := cmp.Or(Format(domain.FoldText(t.Format)), Standard)
	switch {
	case format != Standard && format != Ntfy && format != Slack:
		return Webhook{}, domain.Invalidf("%s.format is %s, and must be %s, %s or %s", key, quote(t.Format), Standard, Ntfy, Slack)
	case format == Standard && secret == nil:
		return Webhook{}, domain.Invalidf(`%s needs a secret to sign with, or format = "ntfy" or "slack"`, key)
	case format == Ntfy && target.path == "":
		return Webhook{}, domain.Invalidf("%s.url must end with the ntfy topic", key)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Webhook{}, domain.Invalidf(`%s.token must be the token alone, without "Bearer" or spaces`, key)
	}
	return Webhook{Name: name, Format: format, Events: events, URL: target.url, Secret: secret, Token: token}, nil
}

func signingKey(key, written string) ([]byte, error) {
	text, err := expand(key, written)
	if err != nil || text == "" {
		return nil, err
	}
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
	if err != nil || len(secret) < minSecretBytes {
		return nil, domain.Invalidf("%s must be at least %d random bytes in base64: make one with `openssl rand -base64 32`", key, minSecretBytes)
	}
	return secret, nil
}

func notices(key string, written *[]string) ([]Notice, error) {
	if written == nil {
		return Notices(), nil
	}
	if len(*written) == 0 {
		return nil, domain.Invalidf("%s is empty: leave it out to get every kind", key)
	}
	var kinds []Notice
	for _, text := range *written {
		kind := Notice(domain.FoldText(text))
		if !slices.Contains(Notices(), kind) {
			return nil, domain.Invalidf("%s: %s is not one of %v", key, quote(text), Notices())
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}
