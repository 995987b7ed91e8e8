package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// ProposeGrant drafts a mandate. Like every draft, it changes nothing until it is passed to Apply.
func (c *Client) ProposeGrant(ctx context.Context, terms desk.Terms) (desk.Draft, error) {
	return c.propose(ctx, "grant", terms, func(change *domain.Change) bool { return follows(change.Grant, terms) && change.Grant.Version == 1 })
}

// ProposeAmendment drafts a mandate's next version.
func (c *Client) ProposeAmendment(ctx context.Context, amendment Amendment) (desk.Draft, error) {
	return c.propose(ctx, "amend", amendment, func(change *domain.Change) bool {
		return follows(change.Grant, amendment.Terms) && change.Grant.ID == domain.FoldText(amendment.Mandate) && change.Grant.Version == amendment.Version+1
	})
}

// ProposeApproval drafts one consent to several plans, and checks that the draft holds exactly the
// plans with those hashes, less the omitted lines.
func (c *Client) ProposeApproval(ctx context.Context, choices ...desk.Choice) (desk.Draft, error) {
	return c.propose(ctx, "approve", Approval{Plans: choices}, func(change *domain.Change) bool {
		return slices.EqualFunc(change.Approve, choices, func(plan domain.Plan, choice desk.Choice) bool {
			omitted := make([]int, len(choice.Omit))
			for i, line := range choice.Omit {
				omitted[i] = line - 1
			}
			whole := plan
			whole.Omitted = nil
			wanted, err := whole.Without(omitted)
			key, _ := domain.ParseOperationKey(string(choice.Operation)) // a bad key matches no plan
			return err == nil && plan.Operation == key && whole.Hash() == choice.PlanHash && wanted.Hash() == plan.Hash()
		})
	})
}

// ProposeUnfreeze drafts the lifting of the freeze.
func (c *Client) ProposeUnfreeze(ctx context.Context) (desk.Draft, error) {
	return c.propose(ctx, "unfreeze", nil, func(change *domain.Change) bool { return change.Unfreeze != nil })
}

// ProposeOwners drafts a change of owner keys or of the quorum.
func (c *Client) ProposeOwners(ctx context.Context, edit desk.OwnersEdit) (desk.Draft, error) {
	return c.propose(ctx, "owners", edit, func(change *domain.Change) bool { return change.Owners != nil })
}

// ProposeBuild drafts trust in the build that the desk runs.
func (c *Client) ProposeBuild(ctx context.Context) (desk.Draft, error) {
	return c.propose(ctx, "build", nil, func(change *domain.Change) bool { return change.Build != nil })
}

func (c *Client) propose(ctx context.Context, kind string, request any, asked func(*domain.Change) bool) (desk.Draft, error) {
	draft, err := Call[desk.Draft](ctx, c, http.MethodPost, "/proposals/"+kind, request)
	if err == nil && !asked(&draft.Change) {
		return desk.Draft{}, domain.Errorf(domain.PlanChanged, "the desk drafted something other than what was asked for, so nothing was signed")
	}
	return draft, err
}

// Apply makes a proposal take effect, or adds its proofs to those of a change that waits for a quorum.
func (c *Client) Apply(ctx context.Context, proposal domain.Proposal) (desk.Outcome, error) {
	return Call[desk.Outcome](ctx, c, http.MethodPost, "/proposals/apply", proposal)
}

// Waiting lists the changes that wait for more owner keys.
func (c *Client) Waiting(ctx context.Context) ([]desk.Draft, error) {
	return Call[[]desk.Draft](ctx, c, http.MethodGet, "/proposals", nil)
}

// Dismiss forgets a partly signed change.
func (c *Client) Dismiss(ctx context.Context, nonce domain.Hash) (Dismissal, error) {
	return Call[Dismissal](ctx, c, http.MethodDelete, "/proposals/"+nonce.String(), nil)
}
