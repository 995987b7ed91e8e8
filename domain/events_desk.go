package domain

// Mark is a record of the other side's journal, by which a rollback of that journal is noticed.
type Mark struct {
	Seq  uint64 `json:"seq"`
	Hash Hash   `json:"hash"`
}

// DeskCreated opens every journal.
type DeskCreated struct {
	Format int  `json:"format"`
	Desk   Hash `json:"desk"`
}

// Type implements Event.
func (*DeskCreated) Type() string { return "desk.created" }

// DeskFrozen holds back every agent's plans.
type DeskFrozen struct {
	Freeze Hash `json:"freeze"`
}

// Type implements Event.
func (*DeskFrozen) Type() string { return "desk.frozen" }

// DeskUnfrozen lifts the freeze that it names.
type DeskUnfrozen struct {
	Freeze        Hash           `json:"freeze"`
	Authorization *Authorization `json:"authorization,omitempty"`
}

// Type implements Event.
func (*DeskUnfrozen) Type() string { return "desk.unfrozen" }

// DeskRestored says that the journal may have lost its newest records, so that its epoch must end.
type DeskRestored struct {
	Reason string `json:"reason"`
}

// Type implements Event.
func (*DeskRestored) Type() string { return "desk.restored" }

// LedgerFunded puts simulated money into the synthetic wallet.
type LedgerFunded struct {
	Sum
}

// Type implements Event.
func (*LedgerFunded) Type() string { return "ledger.funded" }

// AgentAdded gives a new agent its token.
type AgentAdded struct {
	Agent     string `json:"agent"`
	TokenHash Hash   `json:"tokenHash"`
}

// Type implements Event.
func (*AgentAdded) Type() string { return "agent.added" }

// AgentRotated replaces an agent's token.
type AgentRotated struct {
	Agent     string `json:"agent"`
	TokenHash Hash   `json:"tokenHash"`
}

// Type implements Event.
func (*AgentRotated) Type() string { return "agent.rotated" }

// AgentRemoved ends an agent's access. Its history stays, and so its name is never used again.
type AgentRemoved struct {
	Agent string `json:"agent"`
}

// Type implements Event.
func (*AgentRemoved) Type() string { return "agent.removed" }

// ContactNamed enters an address in the address book or, without a name, takes it out.
type ContactNamed struct {
	Recipient
}

// Type implements Event.
func (*ContactNamed) Type() string { return "contact.named" }

// MandateGranted records a mandate's first or a later version.
type MandateGranted struct {
	Grant         Grant          `json:"grant"`
	Authorization *Authorization `json:"authorization,omitempty"`
}

// Type implements Event.
func (e *MandateGranted) Type() string {
	if e.Grant.Version > 1 {
		return "mandate.amended"
	}
	return "mandate.granted"
}

// MandateEnded ends a mandate for good.
type MandateEnded struct {
	Mandate string `json:"mandate"`
	Agent   string `json:"agent,omitempty"`
	Reason  Code   `json:"reason"` // MandateRevoked or MandateExpired
	Detail  string `json:"detail,omitempty"`
}

// Type implements Event.
func (e *MandateEnded) Type() string {
	if e.Reason == MandateExpired {
		return "mandate.expired"
	}
	return "mandate.revoked"
}

// OwnersChanged replaces the set of owner keys.
type OwnersChanged struct {
	Owners        Owners         `json:"owners"`
	Authorization *Authorization `json:"authorization,omitempty"`
}

// Type implements Event.
func (*OwnersChanged) Type() string { return "owners.changed" }

// BuildTrusted makes a build the one that may sign.
type BuildTrusted struct {
	Build         Hash           `json:"build"`
	Authorization *Authorization `json:"authorization,omitempty"`
}

// Type implements Event.
func (*BuildTrusted) Type() string { return "build.trusted" }

// ProposalSigned keeps a change that some, but not yet enough, owner keys have signed.
type ProposalSigned struct {
	Proposal
}

// Type implements Event.
func (*ProposalSigned) Type() string { return "proposal.signed" }

// ProposalDropped forgets a partly signed change.
type ProposalDropped struct {
	Nonce Hash `json:"nonce"`
}

// Type implements Event.
func (*ProposalDropped) Type() string { return "proposal.dropped" }

// SignerPaired sets the authority to what the signer says that it is.
type SignerPaired struct {
	Authority Authority `json:"authority"`
}

// Type implements Event.
func (*SignerPaired) Type() string { return "signer.paired" }

// SignerSynced records how far the other side's journal is known to reach.
type SignerSynced struct {
	Through uint64   `json:"through,omitzero"` // the desk's authority events up to here have reached the signer
	Peer    Mark     `json:"peer"`
	Refused []string `json:"refused,omitempty"`
}

// Type implements Event.
func (*SignerSynced) Type() string { return "signer.synced" }

// RepliesDropped ends the keeping of sellers' replies from before a time. Their hashes stay.
type RepliesDropped struct {
	Before Time `json:"before"`
}

// Type implements Event.
func (*RepliesDropped) Type() string { return "replies.dropped" }
