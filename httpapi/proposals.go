package httpapi

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

type noncePath struct {
	Nonce string `path:"nonce" doc:"Of the change's authorization"`
}

// signedDraft is a proposal, and takes back a draft as it was sent, so that a script need not pick it apart.
type signedDraft struct {
	domain.Proposal
	Lines      []string `json:"lines,omitempty" doc:"Ignored"`
	Earlier    []string `json:"earlier,omitempty" doc:"Ignored"`
	KeysNeeded int      `json:"keysNeeded,omitzero" doc:"Ignored"`
}

func proposalRoutes(a *api) {
	route(a, "POST /proposals/grant", "proposeGrant", "Draft a mandate", func(_ context.Context, in *body[desk.Terms]) (desk.Draft, error) {
		return a.Desk.ProposeGrant(in.Body)
	})
	route(a, "POST /proposals/amend", "proposeAmendment", "Draft a mandate's next version", func(_ context.Context, in *body[client.Amendment]) (desk.Draft, error) {
		if in.Body.Version < 1 {
			return desk.Draft{}, domain.Invalidf("version is missing: give the version of the mandate that was read")
		}
		return a.Desk.ProposeAmendment(in.Body.Mandate, in.Body.Version, in.Body.Terms)
	})
	route(a, "POST /proposals/approve", "proposeApproval", "Draft the approval of one or more plans", func(_ context.Context, in *body[client.Approval]) (desk.Draft, error) {
		if len(in.Body.Plans) == 0 {
			return desk.Draft{}, domain.Invalidf("plans is empty: name at least one operation and its planHash")
		}
		for i, choice := range in.Body.Plans {
			key, err := domain.ParseOperationKey(string(choice.Operation))
			if err != nil {
				return desk.Draft{}, err
			}
			in.Body.Plans[i].Operation = key
		}
		return a.Desk.ProposeApproval(in.Body.Plans)
	})
	route(a, "POST /proposals/unfreeze", "proposeUnfreeze", "Draft the lifting of the freeze", func(context.Context, *none) (desk.Draft, error) {
		return a.Desk.ProposeUnfreeze()
	})
	route(a, "POST /proposals/owners", "proposeOwners", "Draft a change of owner keys or of the quorum", func(_ context.Context, in *body[desk.OwnersEdit]) (desk.Draft, error) {
		return a.Desk.ProposeOwnersEdit(in.Body)
	})
	route(a, "POST /proposals/build", "proposeBuild", "Draft trust in the running build", func(context.Context, *none) (desk.Draft, error) {
		return a.Desk.ProposeBuild()
	})
	route(a, "POST /proposals/apply", "apply", "Make a draft take effect, with its proofs if it has an authorization", func(ctx context.Context, in *body[signedDraft]) (desk.Outcome, error) {
		return a.Desk.Apply(ctx, in.Body.Proposal)
	})
	route(a, "GET /proposals", "listWaiting", "Changes that wait for more owner keys", func(context.Context, *none) ([]desk.Draft, error) {
		if a.Unsigned == nil {
			return a.Desk.Waiting(), nil
		}
		return append(a.Desk.Waiting(), a.Unsigned()...), nil
	})
	route(a, "DELETE /proposals/{nonce}", "dismiss", "Forget a partly signed change", func(_ context.Context, in *noncePath) (client.Dismissal, error) {
		nonce, err := domain.ParseHash(in.Nonce)
		if err == nil {
			err = a.Desk.Dismiss(nonce)
		}
		return client.Dismissal{Nonce: nonce}, err
	})
}
