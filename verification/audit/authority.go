package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

// KeySet is the owner keys from one record on.
type KeySet struct {
	Seq  uint64      `json:"seq"`
	Time domain.Time `json:"time"`
	// Signed says that the keys before consented. Otherwise the set rests on the signer's word alone.
	Signed bool  `json:"signed"`
	Quorum int   `json:"quorum"`
	Keys   []Key `json:"keys"`
}

// Key is an owner key as an auditor compares it.
type Key struct {
	Kind domain.KeyKind `json:"kind"`
	Name string         `json:"name"`
	// Fingerprint is an account's address, or the last 20 bytes of the Keccak hash of a passkey's public key.
	Fingerprint domain.Address `json:"fingerprint"`
}

func fingerprint(key *domain.OwnerKey) domain.Address {
	if key.Kind != domain.KeyPasskey {
		return key.Address
	}
	sum := domain.Keccak(key.PublicKey)
	return domain.Address(sum[12:])
}

func (a *auditor) noteKeys(owners *domain.Owners, signed bool) {
	set := KeySet{Seq: a.Seq, Time: a.Time, Signed: signed, Quorum: max(owners.Quorum, 1), Keys: []Key{}}
	for i := range owners.Keys {
		key := &owners.Keys[i]
		set.Keys = append(set.Keys, Key{Kind: key.Kind, Name: key.Name, Fingerprint: fingerprint(key)})
	}
	a.report.OwnerKeys = append(a.report.OwnerKeys, set)
}

// paired checks the one event that can replace the owner keys without their signature.
func (a *auditor) paired(next *domain.Authority) error {
	before := a.state.Authority()
	if !next.Paired() {
		return errors.New("it names no epoch, after which nothing would need a signature")
	}
	if !a.options.Signer && next.Desk != before.Desk {
		return errors.New("it changes the desk's identity")
	}
	if next.Epoch != before.Epoch {
		clear(a.nonces) // a restored signer may give out a nonce again that was never mined
	}
	if !a.options.Signer && before.Frozen() && !next.Frozen() {
		a.due = &sequel{
			is:    func(event domain.Event) bool { _, frozen := event.(*domain.DeskFrozen); return frozen },
			fault: "the record before it lifts a freeze without the owner, so this one must freeze the desk again",
		}
	}
	if next.Owners.Hash() == before.Owners.Hash() {
		return nil
	}
	for i := range next.Owners.Keys {
		if key := fingerprint(&next.Owners.Keys[i]); !a.accepts(key) {
			return fmt.Errorf("it makes %s an owner key, which you did not name and no owner key signed for", key)
		}
	}
	a.noteKeys(&next.Owners, false)
	return nil
}

// accepts reports whether a key may be an owner key on the signer's word.
func (a *auditor) accepts(key domain.Address) bool {
	return len(a.options.Owners) == 0 || slices.Contains(a.options.Owners, key) ||
		slices.ContainsFunc(a.state.Authority().Owners.Keys, func(known domain.OwnerKey) bool { return fingerprint(&known) == key })
}

// widened checks a grant, an amendment, an unfreeze, a change of keys or a trusted build.
func (a *auditor) widened(proposal *domain.Proposal) error {
	if _, err := proposal.Change.Event(a.state, proposal.Authorization); err != nil {
		return err
	}
	if err := a.consented(&proposal.Change, proposal.Authorization); err != nil {
		return err
	}
	if owners := proposal.Change.Owners; owners != nil {
		a.noteKeys(owners, true)
	}
	a.report.Changes++
	return nil
}

func (a *auditor) consented(change *domain.Change, authorization *domain.Authorization) error {
	consents, err := change.Consents(&a.state.Authority().Owners)
	if err != nil || !change.NeedsSignature(a.state) {
		return err
	}
	if err := domain.Authorize(a.state, authorization, consents[0], a.Time, verification.Proof); err != nil {
		return fmt.Errorf("the owner's consent does not hold: %w", err)
	}
	a.report.Authorizations++
	return nil
}
