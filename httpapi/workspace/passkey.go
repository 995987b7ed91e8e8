package workspace

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"net/url"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

var passkeyAlgorithms = []protocol.CredentialParameter{
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgES256},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgEdDSA},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgRS256},
}

// ceremony is what a form's script hands to the browser's passkey prompt or wallet.
type ceremony struct {
	Challenge domain.Hash
	Options   string // JSON
}

// challenge is an expiry, 8 random bytes and a MAC of both. Nothing is stored until one has been
// answered, so strangers can neither fill the desk's memory nor push out the owner's.
func (ws *Workspace) challenge() domain.Hash {
	challenge := ws.Desk.Random()
	binary.BigEndian.PutUint64(challenge[:8], uint64(ws.Desk.Clock().Add(linkLifetime)))
	copy(challenge[16:], ws.challengeMAC(challenge))
	return challenge
}

func (ws *Workspace) challengeMAC(challenge domain.Hash) []byte {
	mac := hmac.New(sha256.New, ws.secret[:])
	mac.Write(challenge[:16])
	return mac.Sum(nil)[:16]
}

// answer runs check on the form's challenge, which passes once.
func (ws *Workspace) answer(v *visit, check func(domain.Hash) error) error {
	stale := domain.Errorf(domain.Unauthorized, "the page was open for too long, or its answer has been used: try again")
	challenge, err := domain.ParseHash(v.field("challenge"))
	if err != nil || !hmac.Equal(challenge[16:], ws.challengeMAC(challenge)) || ws.Desk.Clock() >= domain.Time(binary.BigEndian.Uint64(challenge[:8])) {
		return stale
	}
	if err := check(challenge); err != nil {
		return domain.Errorf(domain.Unauthorized, "the passkey was not accepted: %v", err)
	}
	if !ws.answered.put(challenge.String(), struct{}{}) {
		return stale
	}
	return nil
}

func (v *visit) hostname() string {
	origin, _ := url.Parse(v.origin) // originOf wrote it
	return origin.Hostname()
}

// passkeysHere lists those of the keys that were made at the visitor's origin. No other works there.
func (v *visit) passkeysHere(keys []domain.OwnerKey) (here []protocol.CredentialDescriptor) {
	for _, key := range keys {
		if key.Kind == domain.KeyPasskey && key.Origin == v.origin {
			here = append(here, protocol.CredentialDescriptor{Type: protocol.PublicKeyCredentialType, CredentialID: []byte(key.CredentialID)})
		}
	}
	return here
}

// assertion asks one of the keys to sign a challenge. It is nil if none can here.
func (v *visit) assertion(challenge domain.Hash, keys []domain.OwnerKey) *ceremony {
	allowed := v.passkeysHere(keys)
	if len(allowed) == 0 {
		return nil
	}
	options, _ := json.Marshal(protocol.PublicKeyCredentialRequestOptions{ // it holds nothing that could fail
		Challenge: challenge[:], RelyingPartyID: v.hostname(), AllowedCredentials: allowed, UserVerification: protocol.VerificationRequired,
	})
	return &ceremony{challenge, string(options)}
}

// creation asks for a new passkey.
func (v *visit) creation() *ceremony {
	challenge, user := v.ws.challenge(), v.ws.Desk.Random()                 // under one user id, a new passkey would replace the last
	options, _ := json.Marshal(protocol.PublicKeyCredentialCreationOptions{ // it holds nothing that could fail
		RelyingParty: protocol.RelyingPartyEntity{ID: v.hostname(), CredentialEntity: protocol.CredentialEntity{Name: "Mandate"}},
		User: protocol.UserEntity{
			ID: protocol.URLEncodedBase64(user[:16]), DisplayName: "Mandate owner", CredentialEntity: protocol.CredentialEntity{Name: "Owner of " + v.origin},
		},
		Challenge: challenge[:], Parameters: passkeyAlgorithms, CredentialExcludeList: v.passkeysHere(v.ws.owners().Keys),
		AuthenticatorSelection: protocol.AuthenticatorSelection{ResidentKey: protocol.ResidentKeyRequirementPreferred, UserVerification: protocol.VerificationRequired},
	})
	return &ceremony{challenge, string(options)}
}

// newPasskey reads the answer to creation.
func (ws *Workspace) newPasskey(v *visit) (key domain.OwnerKey, err error) {
	name, err := domain.CleanText("name", cmp.Or(v.field("name"), "Passkey"), domain.MaxName)
	if err != nil {
		return key, err
	}
	err = ws.answer(v, func(challenge domain.Hash) error {
		made, err := protocol.ParseCredentialCreationResponseBytes([]byte(v.field("answer")))
		if err != nil {
			return err
		}
		attested := made.Response.AttestationObject.AuthData.AttData
		key = domain.OwnerKey{Kind: domain.KeyPasskey, Name: name, CredentialID: attested.CredentialID, PublicKey: attested.CredentialPublicKey, Origin: v.origin}
		_, err = made.Verify(protocol.URLEncodedBase64(challenge[:]).String(), v.hostname(), []string{v.origin}, nil, nil,
			protocol.TopOriginExplicitVerificationMode, false, true, true, nil, passkeyAlgorithms, protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
		return err
	})
	return key, err
}

// proof reads a passkey's or a wallet's signature from a form.
func (v *visit) proof() (proof domain.Proof, err error) {
	if json.Unmarshal([]byte(v.field("answer")), &proof) != nil {
		return proof, domain.Errorf(domain.SignatureRequired, "this needs the signature of an owner key")
	}
	if address, err := domain.ParseAddress(proof.Key); err == nil && len(proof.ClientData) == 0 { // wallets write it in lower case
		proof.Key = address.String()
	}
	return proof, nil
}

func (ws *Workspace) signInByPasskey(v *visit) error {
	proof, err := v.proof()
	if err == nil {
		err = ws.answer(v, func(challenge domain.Hash) error {
			owners := ws.owners()
			key := owners.Key(proof.Key)
			if key == nil || key.Kind != domain.KeyPasskey || key.Origin != v.origin {
				return domain.Errorf(domain.Unauthorized, "it is not an owner key at this address")
			}
			return verification.PasskeyProof(challenge, key, &proof)
		})
	}
	if err != nil {
		return v.again(err, ws.showSignIn)
	}
	return ws.startSession(v, owner, proof.Key)
}
