package desk

import (
	"context"
	"encoding/json"

	"github.com/mandate-desk/mandate/domain"
)

// Signer is the separate process that holds the spending key. It believes nothing that the desk
// says, except to sign less. An error means that the outcome of the call is unknown.
type Signer interface {
	// Card is the authority that the signer was set up with, readable while it is not running.
	Card() (domain.Authority, bool)
	Status(ctx context.Context) (SignerStatus, error)
	// Sync forwards authority events in order. Repeats change nothing.
	Sync(ctx context.Context, request SyncRequest) (SignerStatus, error)
	// Sign signs attempts of a plan's steps, or repeats the signatures that it has recorded.
	Sign(ctx context.Context, request SignRequest) (SignReply, error)
	// Close makes the signer refuse a plan for ever, cancels apart, and returns all that it signed of it.
	Close(ctx context.Context, request SignRequest) (SignReply, error)
	// History returns a page of what was signed after a mark, or from the start if the mark is not the signer's.
	History(ctx context.Context, after domain.Mark) (HistoryPage, error)
	// Adopt tells a restored signer of bytes that its key signed. It checks them itself.
	Adopt(ctx context.Context, plan SignedPlan) error
}

// Greeting opens each request, so that either side notices when the other has lost records.
type Greeting struct {
	Desk  domain.Hash `json:"desk"`
	Epoch domain.Hash `json:"epoch"`
	Head  domain.Mark `json:"head"` // the desk's, synced
	Peer  domain.Mark `json:"peer"` // the signer's, as the desk last recorded it
}

// SignerStatus is what the signer says of itself.
type SignerStatus struct {
	Authority domain.Authority `json:"authority"`
	Build     domain.Hash      `json:"build"`
	Head      domain.Mark      `json:"head"`
	Peer      domain.Mark      `json:"peer"`              // the desk's head, as the signer last recorded it
	Refused   []string         `json:"refused,omitempty"` // forwarded events that did not hold, and why
	// RefusedGrants names the mandates among those. The signer will sign nothing under them.
	RefusedGrants []string `json:"refusedGrants,omitempty"`
}

// SyncRequest forwards authority events.
type SyncRequest struct {
	Greeting
	NewEpoch bool        `json:"newEpoch,omitzero"`
	Events   []Forwarded `json:"events,omitempty"`
}

// Forwarded is an authority event of the desk's journal.
type Forwarded struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

// ApprovedPlan is all that the signer needs to rebuild a plan and to check the consent to it.
type ApprovedPlan struct {
	Intent        domain.Intent         `json:"intent"`
	Facts         *domain.Facts         `json:"facts,omitempty"`
	Plan          domain.Plan           `json:"plan"`                    // as approved, with its omissions
	Authorization *domain.Authorization `json:"authorization,omitempty"` // absent if a rule approved it
}

// SignRequest asks for attempts of one plan's steps.
type SignRequest struct {
	Greeting
	ApprovedPlan
	Asks []Ask `json:"asks,omitempty"`
}

// Ask wants one attempt of one step. Attempts are counted from 0.
type Ask struct {
	Step    int         `json:"step"`
	Attempt int         `json:"attempt,omitzero"`
	Late    domain.Late `json:"late"`
	// Recall wants the attempt only if it has been signed already.
	Recall bool `json:"recall,omitzero"`
}

// Signature is one signed attempt. Raw is a bearer instrument; it is absent once the step is final.
type Signature struct {
	Step  int         `json:"step"`
	Nonce uint64      `json:"nonce"`
	Hash  domain.Hash `json:"hash"`
	Late  domain.Late `json:"late"`
	Raw   []byte      `json:"raw,omitempty"`
}

// Refusal says why an attempt was not signed this time.
type Refusal struct {
	Step int `json:"step"`
	domain.Error
}

// SignReply holds the signatures, each step's in the order in which they were made.
type SignReply struct {
	Signatures []Signature `json:"signatures,omitempty"`
	Refusals   []Refusal   `json:"refusals,omitempty"`
	Head       domain.Mark `json:"head"`
}

// SignedPlan carries signed steps from one journal to the other.
type SignedPlan struct {
	ApprovedPlan
	Signatures []Signature `json:"signatures"`
}

// HistoryPage is part of what a signer has signed. Next equals the mark asked for when nothing follows.
type HistoryPage struct {
	Plans []SignedPlan `json:"plans,omitempty"`
	Next  domain.Mark  `json:"next"`
}

// Approved describes an approved operation to the signer.
func Approved(op *domain.Operation) ApprovedPlan {
	return ApprovedPlan{Intent: op.Request.Intent, Facts: op.Request.Decision.Facts, Plan: *op.Plan, Authorization: op.Approval.Authorization}
}
