//go:build e2e

package x402

import (
	"fmt"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

const (
	tide = `{"tide":"high"}`
	note = `{"note":"Grüße & <adiós>"}`
)

func TestMandatePaysTheOfficialSeller(t *testing.T) {
	b := newBuyer(t)
	gasKey, gasAddress := throwaway(t)
	c := startChain(t, b.signer.Address, gasAddress)
	seller := serve(t, "seller.js", serve(t, "facilitator.js", c.rpc, gasKey), payee.String())
	c.configure(t, b.Dir, "200ms", "")
	agent := b.Connect(b.open(seller))
	for id, purchase := range map[string]struct {
		order desk.Order
		reply string
	}{
		"get":  {desk.Order{URL: seller + "/tide"}, tide},
		"post": {desk.Order{URL: seller + "/echo", Method: "POST", Body: note}, note},
	} {
		var receipt desk.Receipt
		// Repeating the call returns the stored reply, and the receipt as it stands.
		for deadline := time.Now().Add(harness.Patience); receipt.Status != domain.Completed || !receipt.Steps[0].Final; time.Sleep(200 * time.Millisecond) {
			bought, err := agent.PayURL(t.Context(), desk.PurchaseRequest{OperationID: id, MaxAmount: "0.01", Order: purchase.order})
			must(t, err)
			if receipt = *bought.Receipt; receipt.Response == nil || receipt.Response.Body != purchase.reply || time.Now().After(deadline) {
				t.Fatalf("%s: %+v, replying %+v", id, receipt, receipt.Response)
			}
		}
		if step := receipt.Steps[0]; step.State != domain.StepVerified || step.TransactionHash == nil || step.To != payee.String() {
			t.Errorf("%s: %+v", id, step)
		}
	}
	c.expectPayments(t, 2)
	if balance := b.Holding("USDC").Balance; balance != "999.98" {
		t.Errorf("the wallet has %s USDC", balance)
	}
}

func TestTheOfficialClientAndSellerWorkThroughMandatesFacilitator(t *testing.T) {
	f := harness.NewFacilitator(t)
	key, payer := throwaway(t)
	c := startChain(t, f.GasKey, payer)
	c.configure(t, f.Dir, "200ms", fmt.Sprintf("[facilitator]\npayees = [%q]\nwait = \"80s\"\n[facilitator.networks.local]\ndaily_gas = \"1\"\nminimum.USDC = \"0.01\"\n", payee))
	f.Start()
	seller := serve(t, "seller.js", f.URL, payee.String())
	if _, reply := (errand{Key: key, URL: seller + "/tide", Calls: 16, Clients: 8}).run(t); reply != tide {
		t.Errorf("GET gave %s", reply)
	}
	if _, reply := (errand{Key: key, URL: seller + "/echo", Body: note, Calls: 1, Clients: 1}).run(t); reply != note {
		t.Errorf("POST gave %s", reply)
	}
	c.expectPayments(t, 17)
	f.Stop()
}
