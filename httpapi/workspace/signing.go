package workspace

import (
	"encoding/json"
	"slices"

	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

// signing is the ways in which this browser could add a signature to a change.
type signing struct {
	Passkey, Wallet *ceremony
	Signed          []domain.OwnerKey
	Command         string
}

// walletRequest is typed data without the empty members of its domain, which wallets would hash or refuse.
type walletRequest struct {
	Accounts []domain.Address `json:"accounts"`
	Typed    struct {
		apitypes.TypedData
		Domain struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"domain"`
	} `json:"typed"`
}

func (ws *Workspace) signing(v *visit, c change) (*signing, error) {
	digest, err := verification.Digest(c.Authorization)
	if err != nil {
		return nil, err
	}
	ways := &signing{Command: ws.command("owner", "sign", c.ID)}
	var (
		unsigned []domain.OwnerKey
		wallet   walletRequest
	)
	for _, key := range ws.owners().Keys {
		switch {
		case slices.ContainsFunc(c.Authorization.Proofs, func(proof domain.Proof) bool { return proof.Key == key.ID() }):
			ways.Signed = append(ways.Signed, key)
		case key.Kind == domain.KeyAccount:
			wallet.Accounts = append(wallet.Accounts, key.Address)
		default:
			unsigned = append(unsigned, key)
		}
	}
	if ways.Passkey = v.assertion(digest, unsigned); len(wallet.Accounts) == 0 {
		return ways, nil
	}
	typed := verification.TypedData(c.Authorization)
	wallet.Typed.TypedData, wallet.Typed.Domain.Name, wallet.Typed.Domain.Version = typed, typed.Domain.Name, typed.Domain.Version
	options, err := json.Marshal(wallet)
	ways.Wallet = &ceremony{digest, string(options)}
	return ways, err
}

// signed is the change with the form's proof. The desk adds it to those that it has collected.
func (v *visit) signed(c change) (change, error) {
	if c.Authorization == nil {
		return c, nil
	}
	proof, err := v.proof()
	c = c.unsigned()
	c.Authorization.Proofs = []domain.Proof{proof}
	return c, err
}
