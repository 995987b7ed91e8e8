package interop

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func addKeyWithQuorum(t *testing.T, d *onchain.Desk) (desk.Draft, error) {
	key, err := ownerkey.Create(filepath.Join(t.TempDir(), "key.json"), "correct horse", ownerkey.Weak)
	d.Must(err)
	return d.ProposeOwners(func(o *domain.Owners) error {
		o.Keys, o.Quorum = append(o.Keys, domain.OwnerKey{Kind: domain.KeyAccount, Name: "second", Address: key.Address()}), 2
		return nil
	})
}

func TestRaisingTheQuorumStopsPlansThatOneKeyApproved(t *testing.T) {
	d := onchain.New(t)
	d.Sign(d.ProposeGrant(onchain.Terms()))
	d.CatchUp()
	asked, err := d.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{OperationID: "a", Asset: "USDC", Transfers: []desk.TransferLine{{To: desktest.Supplier, Amount: "50"}}})
	d.Must(err)
	d.Sign(d.ProposeApproval([]desk.Choice{d.Choice(asked)}))
	draft, err := addKeyWithQuorum(t, d)
	if d.Sign(draft, err); draft.Authorization.ExpiresAt.Sub(d.Clock()) < 365*24*time.Hour {
		t.Errorf("a change of keys lapses at %s if the signer stays stopped", draft.Authorization.ExpiresAt)
	}
	if ended := d.Run(asked); ended.Status != domain.Cancelled || *ended.Reason != domain.OwnerKeysChanged {
		t.Errorf("the plan is %s: %s", ended.Status, ended.Next)
	}
}

// garbling spoils the forwarded events while it is on.
type garbling struct {
	desk.Signer
	on *atomic.Bool
}

func (g garbling) Sync(ctx context.Context, request desk.SyncRequest) (desk.SignerStatus, error) {
	for i, forwarded := range request.Events {
		event, err := domain.DecodeEvent(forwarded.Type, forwarded.Data)
		if granted, isGrant := event.(*domain.MandateGranted); err == nil && isGrant && g.on.Load() {
			granted.Grant.ExpiresAt++
			request.Events[i].Data = domain.EncodeEvent(granted)
		}
	}
	return g.Signer.Sync(ctx, request)
}

func TestAGrantThatTheSignerRefusesEndsOnTheDeskToo(t *testing.T) {
	var on atomic.Bool
	d := onchain.New(t, func(c *desk.Config) { c.Signer = garbling{c.Signer, &on} })
	on.Store(true)
	outcome := d.Sign(d.ProposeGrant(onchain.Terms()))
	view, err := d.ShowMandate(outcome.Mandate.ID)
	if err = errors.Join(err, d.Forward(t.Context())); err != nil || view.Status != "revoked" || outcome.Signer != "pending" {
		t.Errorf("the mandate is %s and the signer %s: %v", view.Status, outcome.Signer, err)
	}
}
