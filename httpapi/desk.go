package httpapi

import (
	"context"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

// signerPatience keeps a hung signer from holding up the status.
const signerPatience = 2 * time.Second

var errNoWorkspace = domain.Errorf(domain.NotFound, "this desk serves no workspace")

func deskRoutes(a *api) {
	route(a, "GET /status", "getStatus", "The desk at a glance", func(ctx context.Context, _ *none) (client.Overview, error) {
		overview := client.Overview{Status: a.Desk.Status(), Version: a.Version, URL: a.URL, PublicURL: a.PublicURL}
		if err := a.Journal.Trouble(); err != nil {
			overview.Trouble = err.Error()
		}
		if overview.Authority.Paired() && a.Desk.Signer != nil {
			ctx, cancel := context.WithTimeout(ctx, signerPatience)
			defer cancel()
			_, err := a.Desk.Signer.Status(ctx)
			overview.SignerDown = err != nil
		}
		return overview, nil
	})
	route(a, "POST /freeze", "freeze", "Hold back every agent", func(ctx context.Context, _ *none) (desk.Narrowed, error) {
		return a.Desk.Freeze(ctx)
	})
	route(a, "GET /wallets", "listWallets", "Addresses and balances on every network", func(ctx context.Context, _ *none) ([]desk.Wallet, error) {
		return a.Desk.Wallets(ctx), nil
	})
	route(a, "POST /withdrawals", "planWithdrawal", "Plan a withdrawal, which runs once it is approved", func(ctx context.Context, in *body[desk.WithdrawalRequest]) (desk.Receipt, error) {
		return a.Desk.PlanWithdrawal(ctx, in.Body)
	})
	route(a, "POST /links/sign-in", "makeSignInLink", "A one-time link to the workspace", func(_ context.Context, in *body[*client.SignIn]) (client.Link, error) {
		if a.SignInLink == nil {
			return client.Link{}, errNoWorkspace
		}
		return client.Link{URL: a.SignInLink(in.Body != nil && in.Body.Viewer)}, nil
	})
	route(a, "POST /links/enroll", "makeEnrollLink", "A one-time link that adds a passkey", func(context.Context, *none) (client.Link, error) {
		if a.EnrollLink == nil {
			return client.Link{}, errNoWorkspace
		}
		return client.Link{URL: a.EnrollLink()}, nil
	})
}
