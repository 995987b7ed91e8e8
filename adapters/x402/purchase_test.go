package x402_test

import (
	"net/http/httptest"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest/market"
	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

func TestAPurchaseIsDeliveredAndVerified(t *testing.T) {
	d := onchain.New(t)
	m := market.Open(t, d.Chain)
	terms := onchain.Terms()
	terms.Agent, terms.URLs = "shopper", []string{m.URL}
	server := httptest.NewServer(mcpserver.Handler(d.Desk.Desk, "test"))
	defer server.Close()
	client, err := agent.New(server.URL, d.Agent("shopper"))
	d.Must(err)
	d.Sign(d.ProposeGrant(terms))
	d.CatchUp()
	for id, path := range map[string]string{"new": "/v2/10000", "old": "/v1/10000"} {
		bought, err := client.PayURL(t.Context(), desk.PurchaseRequest{OperationID: id, MaxAmount: "0.01", Order: desk.Order{URL: m.URL + path}})
		if d.Must(err); bought.Receipt.Response == nil || bought.Receipt.Response.Body != "goods for "+path {
			t.Fatalf("got %+v", bought.Receipt)
		}
		d.Settle()
		receipt, err := client.GetReceipt(t.Context(), id, 0)
		if d.Must(err); receipt.Status != domain.Completed || !receipt.Steps[0].Final || receipt.Steps[0].TransactionHash == nil {
			t.Errorf("got %+v", receipt)
		}
	}
	if balance, err := d.Chain.TokenBalance(devnet.USDC, d.Wallet); err != nil || balance.Int64() != 1000e6-20000 {
		t.Errorf("the payer has %v (%v)", balance, err)
	}
	d.CheckReplay()
}
