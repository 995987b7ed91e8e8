package client

import (
	"encoding/json"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Overview is the desk's status, and what is running it.
type Overview struct {
	desk.Status
	Version    string `json:"version"`
	URL        string `json:"url"`
	PublicURL  string `json:"publicUrl,omitempty"`
	Trouble    string `json:"trouble,omitempty" doc:"What is wrong with the journal's disk"`
	SignerDown bool   `json:"signerDown,omitzero" doc:"The desk has a signer, and it does not answer"`
}

// NewAgent asks for an agent.
type NewAgent struct {
	Name string `json:"name"`
}

// Contact names an address.
type Contact struct {
	Name string `json:"name" doc:"Empty takes the address out of the book"`
}

// Amendment replaces a mandate's terms whole.
type Amendment struct {
	Mandate string     `json:"mandate"`
	Version int        `json:"version" doc:"The version that was read; the amendment is refused if there is a later one"`
	Terms   desk.Terms `json:"terms"`
}

// Approval names the plans that the owner has seen.
type Approval struct {
	Plans []desk.Choice `json:"plans"`
}

// Rejection is why the owner refuses a request.
type Rejection struct {
	Reason string `json:"reason,omitempty" doc:"The agent is told it"`
}

// Execution starts an approved plan.
type Execution struct {
	PlanHash domain.Hash `json:"planHash,omitzero" doc:"If given, any other plan is refused"`
}

// Abandonment closes a step whose outcome cannot be learnt.
type Abandonment struct {
	Line int `json:"line" doc:"Counted from 1"`
}

// SignIn asks for a sign-in link.
type SignIn struct {
	Viewer bool `json:"viewer,omitzero" doc:"The session can only read"`
}

// Link opens the workspace once.
type Link struct {
	URL string `json:"url"`
}

// Dismissal names a partly signed change that was forgotten.
type Dismissal struct {
	Nonce domain.Hash `json:"nonce"`
}

// Event is one record of an operation's timeline.
type Event struct {
	Seq   uint64          `json:"seq"`
	Time  domain.Time     `json:"time"`
	Type  string          `json:"type"`
	Actor string          `json:"actor"`
	Data  json.RawMessage `json:"data"`
}
