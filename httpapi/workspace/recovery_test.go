package workspace_test

import (
	"archive/zip"
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/workspace"
	"github.com/mandate-desk/mandate/verification/evidence"
)

// forgetful stands in for sources that have lost the transaction which used the key's next nonce.
type forgetful struct{ desk.Rail }

func (f forgetful) Observe(ctx context.Context, sender domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	survey, err := f.Rail.Observe(ctx, sender, watches)
	if err == nil {
		survey.Nonce++
	}
	return survey, err
}

func TestOnlyAStepWhoseNonceIsLostCanBeClosedAsUnknown(t *testing.T) {
	d := onchain.New(t)
	mandate := d.Sign(d.ProposeGrant(onchain.Terms())).Mandate.ID
	key := d.Start("vanished", "USDC", "3")
	d.Reach(key, domain.StepBroadcast)
	owner, path := serve(t, d.Desk).signIn(false), "/operations/"+string(key)
	owner.get(path).expect(t, http.StatusOK, "Waiting for a block to include the transaction.").lacks(t, "Close as unknown")
	owner.post(path+"/abandon", "line", "1").expect(t, http.StatusConflict, "cancel this one instead")

	for deadline := time.Now().Add(time.Minute); !d.Abandonable(key, 1) && time.Now().Before(deadline); {
		d.Work(t.Context(), forgetful{d.Rail})
	}
	offered := owner.get(path).expect(t, http.StatusOK, "Close as unknown", "Waiting for final proof")
	owner.post(path+"/abandon", offered.untouched()...).expect(t, http.StatusOK, "counts as spent", "Closed by the owner").lacks(t, "Close as unknown")
	owner.get("/mandates/"+mandate).expect(t, http.StatusOK, "Held0Spent in all3")
	d.CheckReplay()
}

func TestANewBuildPaysOnceItIsTrusted(t *testing.T) {
	d := onchain.New(t)
	d.Sign(d.ProposeGrant(onchain.Terms()))
	key := d.Start("held", "USDC", "3")
	d.Build = domain.Keccak([]byte("a newer build"))
	d.Work(t.Context(), d.Rail)
	s := serve(t, d.Desk)
	owner := s.signIn(false)
	owner.get("/operations/"+string(key)).expect(t, http.StatusOK, "Review this build", "Waiting. This build")
	review := owner.post("/build/trust").expect(t, http.StatusOK, "Trust this build", d.Build.String())
	if d.Status().Trusted {
		t.Fatal("it is trusted without a signature")
	}
	d.Sign(s.ws.Unsigned()[0], nil)
	owner.get(review.path).expect(t, http.StatusOK, "This has taken effect.").lacks(t, "Review this build")
	owner.post("/build/trust").expect(t, http.StatusConflict, "needs no further trust")
}

func TestEvidenceForAPeriodVerifiesAndHoldsOnlyThatPeriod(t *testing.T) {
	s, _ := withBuyer(t)
	for _, id := range []string{"first", "second", "third"} {
		s.Pay("buyer", id, "Supplier", "1")
		s.Advance(24 * time.Hour)
	}
	viewer := s.signIn(true)
	file := viewer.get("/export/download?kind=evidence&from=2027-03-02&until=2027-03-02").expect(t, http.StatusOK)
	archive, err := zip.NewReader(strings.NewReader(file.html), int64(len(file.html)))
	s.Must(err)
	reports, err := evidence.Verify(archive)
	if s.Must(err); len(reports) != 1 || reports[0].Operation != "buyer/second" || !strings.Contains(file.header.Get("Content-Disposition"), ".zip") {
		t.Errorf("got %+v under %v", reports, file.header)
	}
	viewer.get("/export/download?kind=evidence&from=2027-03-09&until=2027-03-02").expect(t, http.StatusBadRequest, "Statements")
}

func TestOnlyAThingAwaitedFollowsWaitingFor(t *testing.T) {
	for text, want := range map[string]bool{
		"the owner's approval": true, "the call to execute it": true, "its block to become final on two sources": true, "line 2": true,
		"its turn to be signed": true, "the sources to agree: one is behind": true, "confirmations: 1 of 2": true, "the seller's reply": true,
		"the signer, which refuses: no": true, "a source to accept the transaction: underpriced": true,
		"the signer cannot be reached: run it": false, "network fees are above the ceiling that was approved": false, "no ETH is left to move": false,
	} {
		if workspace.Awaited(text) != want {
			t.Errorf("%q: not %v", text, want)
		}
	}
}
