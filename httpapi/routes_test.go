package httpapi_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

func TestTheOwnerKeepsAgentsContactsAndMandates(t *testing.T) {
	s, ctx := serve(t), t.Context()
	first, second := ok(s.api.AddAgent(ctx, "Shopper")), ok(s.api.RotateAgent(ctx, "shopper"))
	_, oldWorks := s.Authenticate(first.Token)
	name, _ := s.Authenticate(second.Token)
	equal(t, "the old token working", oldWorks, false)
	equal(t, "the new token's agent", name, "shopper")
	for _, name := range []string{"", "..", "a/b", "/", "a?b#c"} {
		_, err := s.api.RotateAgent(ctx, name)
		wantCode(t, err, domain.InvalidInput)
	}

	ok(s.api.NameContact(ctx, desktest.Supplier, "Müller & <Söhne>"))
	equal(t, "the contact", ok(s.api.Contacts(ctx))[0].Name, "Müller & <Söhne>")
	terms := desk.Terms{Agent: " Shopper", To: []string{"müller & <söhne>", "P=" + desktest.Printer}, Expires: "7d", Timezone: "UTC", Assets: []desk.AssetTerms{
		{Asset: "mdt", Total: "100", Windows: []string{"1d=50,5", "month=90"}, AutoApprove: "5", AutoApproveWindows: []string{"24h=20"}}, {Asset: "PTS", Total: "1"},
	}}
	granted := ok(s.api.Commit(ctx, ok(s.api.ProposeGrant(ctx, terms)), nil, s.Build)).Mandate
	amendment := client.Amendment{Mandate: granted.ID, Version: 1, Terms: *ok(s.api.Mandate(ctx, granted.ID)).Terms}
	amendment.Terms.Assets[1].Total = "2"
	equal(t, "the amended version", ok(s.api.Commit(ctx, ok(s.api.ProposeAmendment(ctx, amendment)), nil, s.Build)).Mandate.Version, 2)
	amendment.Terms.Assets[1].Total = "3"
	_, err := s.api.ProposeAmendment(ctx, amendment)
	wantCode(t, err, domain.PlanChanged)

	equal(t, "the agent's mandates", ok(s.api.Agents(ctx))[0].Mandates, 1)
	ok(s.api.Revoke(ctx, granted.ID))
	equal(t, "standing mandates", len(ok(s.api.Mandates(ctx, desk.MandateSearch{})).Items), 0)
	equal(t, "the ended mandate", ok(s.api.Mandates(ctx, desk.MandateSearch{Agent: "shopper", Ended: true})).Items[0].Status, "revoked")
	ok(s.api.RemoveAgent(ctx, "shopper"))
	equal(t, "agents", len(ok(s.api.Agents(ctx))), 0)

	equal(t, "the version", ok(s.api.Status(ctx)).Version, "v1.2.3")
	equal(t, "links", ok(s.api.SignInLink(ctx, false)).URL+ok(s.api.SignInLink(ctx, true)).URL+ok(s.api.EnrollLink(ctx)).URL, "owner linkviewer linkenroll link")
}

func TestTheOwnerDecidesOnOperations(t *testing.T) {
	s, ctx := serve(t), t.Context()
	s.Agent("shopper")
	s.Grant("shopper", desk.AssetTerms{Asset: "MDT", Total: "100"})
	paid := s.Choice(ok(s.PlanTransfers(ctx, "shopper", desk.TransferRequest{OperationID: "a:1", Transfers: []desk.TransferLine{
		{To: "Supplier", Amount: "30", Reference: "<a&b> \u2028é\x1b"}, {To: "Printer", Amount: "7"},
	}})))
	rejected, cancelled := s.Choice(s.Request("shopper", "b", "Supplier", "1")), s.Choice(s.Request("shopper", "c", "Supplier", "2"))

	inbox := ok(s.api.Inbox(ctx, "", 2))
	equal(t, "the inbox's last request", ok(s.api.Inbox(ctx, inbox.Cursor, 2)).Items[0].OperationID, "a:1")
	review := ok(s.api.Review(ctx, paid.Operation))
	equal(t, "the hash that the client computes", review.Plan.Hash(), paid.PlanHash)
	equal(t, "the preflight", ok(s.api.Preflight(ctx, paid.Operation)).Status, domain.AwaitingApproval)
	_, err := s.api.Execute(ctx, paid.Operation, domain.Hash{})
	wantCode(t, err, domain.NotApproved)
	_, err = s.api.ProposeApproval(ctx, desk.Choice{Operation: paid.Operation, PlanHash: rejected.PlanHash})
	wantCode(t, err, domain.PlanChanged)

	paid.Omit = []int{2}
	ok(s.api.Commit(ctx, ok(s.api.ProposeApproval(ctx, paid)), nil, s.Build))
	_, err = s.api.Execute(ctx, paid.Operation, paid.PlanHash)
	wantCode(t, err, domain.PlanChanged)
	ok(s.api.Freeze(ctx))
	equal(t, "what holds it back", *ok(s.api.Execute(ctx, paid.Operation, domain.Hash{})).Reason, domain.Frozen)
	ok(s.api.Commit(ctx, ok(s.api.ProposeUnfreeze(ctx)), nil, s.Build))
	ok(s.api.Execute(ctx, paid.Operation, domain.Hash{}))
	equal(t, "the balance", ok(s.api.Wallets(ctx))[0].Balances[0].Balance, "970")
	equal(t, "the first event", ok(s.api.Timeline(ctx, paid.Operation))[0].Type, "operation.requested")
	_, err = s.api.Abandon(ctx, paid.Operation, 1)
	wantCode(t, err, domain.WrongState)

	equal(t, "the reason", ok(s.api.Reject(ctx, rejected.Operation, "Not now")).Detail, "Not now")
	equal(t, "the cancelled one", ok(s.api.Cancel(ctx, cancelled.Operation)).Status, domain.Cancelled)
	found := ok(s.api.Operations(ctx, desk.Search{Agent: "shopper", Status: "rejected", To: "Supplier", Since: "1h"})).Items
	equal(t, "what the search finds", fmt.Sprintln(len(found), found[0].OperationID), "1 b\n")

	withdrawal := ok(s.api.PlanWithdrawal(ctx, desk.WithdrawalRequest{To: desktest.Stranger, Asset: "MDT", Amount: "70"}))
	ok(s.api.Commit(ctx, ok(s.api.ProposeApproval(ctx, s.Choice(withdrawal))), nil, s.Build))
	equal(t, "the balance", ok(s.api.Wallets(ctx))[0].Balances[0].Balance, "900")
}

func TestTheLargestBatchOfPlansFitsInOneApproval(t *testing.T) {
	s, ctx := serve(t), t.Context()
	s.Agent("shopper")
	s.Grant("shopper", desk.AssetTerms{Asset: "MDT", Total: "100"})
	var choices []desk.Choice
	for i := range domain.MaxApprovalsAtOnce {
		request := desk.TransferRequest{OperationID: fmt.Sprint(i)}
		for line := range s.Limits.TransfersPerPlan {
			reference := fmt.Sprintf("%03d-%03d", i, line) + strings.Repeat("<", s.Limits.ReferenceLength-7) // six bytes each as JSON
			request.Transfers = append(request.Transfers, desk.TransferLine{To: "Supplier", Amount: "0.001", Reference: reference})
		}
		choices = append(choices, s.Choice(ok(s.PlanTransfers(ctx, "shopper", request))))
	}
	equal(t, "plans approved", len(ok(s.api.Apply(ctx, ok(s.api.ProposeApproval(ctx, choices...)).Proposal)).Approved), len(choices))
}

// stoppedSigner stands in for a signer that was set up and is not running.
type stoppedSigner struct {
	desk.Signer
	card domain.Authority
}

func (s stoppedSigner) Card() (domain.Authority, bool) { return s.card, true }

func (stoppedSigner) Status(context.Context) (desk.SignerStatus, error) {
	return desk.SignerStatus{}, errors.New("it is not running")
}

func TestOwnerKeysSignAndAQuorumIsCollected(t *testing.T) {
	newKey := func() *ownerkey.Key { return ok(ownerkey.Create(ownerkey.Path(t.TempDir()), "p", ownerkey.Weak)) }
	first, second, ctx := newKey(), newKey(), t.Context()
	s := serve(t, func(c *desk.Config) {
		c.Signer = stoppedSigner{card: domain.Authority{
			Epoch: domain.Hash{1}, Signer: domain.Address{1}, Builds: []domain.Hash{{2}},
			Owners: domain.Owners{Version: 1, Keys: []domain.OwnerKey{{Kind: domain.KeyAccount, Name: "First", Address: first.Address()}}},
		}}
	})
	wantCode(t, s.Forward(ctx), domain.SigningRouteUnavailable)

	trust := ok(s.api.ProposeBuild(ctx))
	_, err := s.api.Apply(ctx, trust.Proposal)
	wantCode(t, err, domain.SignatureRequired)
	_, err = s.api.Commit(ctx, trust, second, s.Build)
	wantCode(t, err, domain.Unauthorized)
	equal(t, "the signer's having it", ok(s.api.Commit(ctx, trust, first, s.Build)).Signer, "pending")

	ok(s.api.Commit(ctx, ok(s.api.ProposeOwners(ctx, desk.OwnersEdit{
		Add: []desk.AccountTerms{{Address: second.Address().String(), Name: "Second"}}, Quorum: &desk.QuorumTerms{Keys: 2},
	})), first, s.Build))
	_, err = s.api.ProposeOwners(ctx, desk.OwnersEdit{Remove: []string{"first"}})
	wantCode(t, err, domain.InvalidInput)
	_, err = s.api.ProposeOwners(ctx, desk.OwnersEdit{Remove: []string{"third"}})
	wantCode(t, err, domain.NotFound)

	removal := desk.OwnersEdit{Remove: []string{"first"}, Quorum: &desk.QuorumTerms{Keys: 1}}
	dismissed := ok(s.api.ProposeOwners(ctx, removal))
	ok(s.api.Commit(ctx, dismissed, first, s.Build))
	ok(s.api.Dismiss(ctx, dismissed.Authorization.Nonce))
	equal(t, "changes waiting", len(ok(s.api.Waiting(ctx))), 0)

	equal(t, "keys missing", ok(s.api.Commit(ctx, ok(s.api.ProposeOwners(ctx, removal)), first, s.Build)).KeysMissing, 1)
	waiting := ok(s.api.Waiting(ctx))[0]
	equal(t, "keys missing after the same key again", ok(s.api.Commit(ctx, waiting, first, s.Build)).KeysMissing, 1)
	ok(s.api.Commit(ctx, waiting, second, s.Build))
	equal(t, "the first key that is left", ok(s.api.Status(ctx)).Authority.Owners.Keys[0].Name, "Second")
}
