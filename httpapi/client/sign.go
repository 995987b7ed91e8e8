package client

import (
	"context"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Key is an owner key.
type Key interface {
	// Sign makes the key's proof over an authorization, whatever that covers.
	Sign(*domain.Authorization) (domain.Proof, error)
}

// Check refuses a proposal whose authorization covers anything but its change, as hashed here, or
// names another build. Show the owner Change.Describe, not the draft's lines: those are the desk's words.
func Check(proposal domain.Proposal, build domain.Hash) error {
	consents, err := proposal.Change.Consents(&domain.Owners{})
	a := proposal.Authorization
	if err != nil || a == nil {
		return err
	}
	covers := func(content domain.Hash, consent domain.Consent) bool {
		return content == consent.Content && a.Kind == consent.Kind
	}
	if !slices.EqualFunc(a.Contents, consents, covers) {
		return domain.Errorf(domain.PlanChanged, "the desk asks for a signature over something other than what it shows, so nothing was signed")
	}
	named := a.Build
	if trusted := proposal.Change.Build; trusted != nil && named == build {
		named = *trusted
	}
	if named != build {
		return domain.Errorf(domain.CodeIdentityMismatch, "the desk asks for a signature that names build %s, and this program is build %s: run both from one executable, restarting the desk after an upgrade",
			named.Short(), build.Short())
	}
	return nil
}

// Sign returns a draft's proposal with the key's proof added, if it passes Check. A draft that
// needs no signature comes back as it is, and key may then be nil.
func Sign(draft desk.Draft, key Key, build domain.Hash) (domain.Proposal, error) {
	if err := Check(draft.Proposal, build); err != nil {
		return domain.Proposal{}, err
	}
	if draft.Authorization == nil {
		return draft.Proposal, nil
	}
	if key == nil {
		return domain.Proposal{}, domain.Errorf(domain.SignatureRequired, "this needs the signature of an owner key")
	}
	signed := *draft.Authorization
	proof, err := key.Sign(&signed)
	if err != nil {
		return domain.Proposal{}, err
	}
	others := slices.DeleteFunc(slices.Clone(signed.Proofs), func(p domain.Proof) bool { return p.Key == proof.Key })
	signed.Proofs = append(others, proof)
	return domain.Proposal{Change: draft.Change, Authorization: &signed}, nil
}

// Commit signs a draft, if it needs that, and applies it. build is the code identity that the owner
// means to sign for: the SHA-256 of the desk's executable.
func (c *Client) Commit(ctx context.Context, draft desk.Draft, key Key, build domain.Hash) (desk.Outcome, error) {
	proposal, err := Sign(draft, key, build)
	if err != nil {
		return desk.Outcome{}, err
	}
	return c.Apply(ctx, proposal)
}
