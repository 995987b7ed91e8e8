package domain

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
)

// Actors that are not agents.
const (
	ActorDesk   = "desk"
	ActorSigner = "signer"
)

var (
	reservedNames = []string{Owner, ActorDesk, ActorSigner, "schedule", "facilitator"}
	agentName     = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
)

// Agent is a name, the hash of its bearer token, and what it has asked for today.
type Agent struct {
	Name       string
	TokenHash  Hash
	AddedAt    Time
	Removed    bool
	Day        int64 // the UTC day that the counts are of
	Denials    int
	Transfers  int
	ReplyBytes int64
}

// HashToken is all that is ever stored of a token. Tokens are random, so a fast hash is enough.
func HashToken(token string) Hash { return sha256.Sum256([]byte(token)) }

// Today returns the agent with its counts reset if they are of an earlier day.
func (a Agent) Today(now Time) Agent {
	if day := int64(now) / (24 * 60 * 60 * 1000); day != a.Day {
		a.Day, a.Denials, a.Transfers, a.ReplyBytes = day, 0, 0, 0
	}
	return a
}

// ParseAgentName reads a name in any letter case.
func ParseAgentName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch {
	case len(name) > MaxAgentName || !agentName.MatchString(name):
		return "", Invalidf("agent name %s must be 1 to %d letters, digits, dots, dashes or underscores, starting with a letter or digit", Quote(text), MaxAgentName)
	case slices.Contains(reservedNames, name):
		return "", Invalidf("agent name %s is reserved: choose another", Quote(text))
	}
	return name, nil
}

// ParseOperationID reads the id that a requester chose. Letter case matters.
func ParseOperationID(text string) (string, error) {
	id := strings.TrimSpace(text)
	bad := strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._:-", r)
	})
	if bad || strings.Trim(id, ".") == "" || len(id) > MaxOperationID {
		return "", Invalidf("operationId %s must be 1 to %d letters, digits, dots, colons, dashes or underscores", Quote(text), MaxOperationID)
	}
	return id, nil
}

// ParseOperationKey reads "AGENT/OPERATION_ID".
func ParseOperationKey(text string) (OperationKey, error) {
	requester, id, found := strings.Cut(text, "/")
	if !found {
		return "", Invalidf("%s does not name an operation: write AGENT/OPERATION_ID", Quote(text))
	}
	id, err := ParseOperationID(id)
	return KeyOf(strings.ToLower(strings.TrimSpace(requester)), id), err
}
