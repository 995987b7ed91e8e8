package facilitator

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const (
	// Requester is the agent in whose name settlements are journalled. Nobody holds its token.
	Requester = "settler"
	// PlanLifetime is the longest that a settlement is pursued, however long its voucher is valid.
	PlanLifetime = 10 * time.Minute

	day = 24 * time.Hour
	// overlap lets a day's last settlements finish under that day's mandate.
	overlap = time.Hour
)

// unlimited stands in for caps on amounts, which are not the facilitator's money.
var unlimited, _ = domain.AmountFromBig(new(big.Int).Lsh(big.NewInt(1), 160))

// Owner signs the facilitator's mandates.
type Owner interface {
	Sign(*domain.Authorization) (domain.Proof, error)
}

// establish pairs desk and signer, trusts the build that the operator has started, and adds the requester.
func (f *Facilitator) establish(ctx context.Context) error {
	if err := f.Desk.Forward(ctx); err != nil {
		return err
	}
	if f.authority().Trusts(f.Desk.Build) != nil {
		draft, err := f.Desk.ProposeBuild()
		if err == nil {
			err = f.consent(ctx, draft)
		}
		if err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(f.Desk.ListAgents(), func(agent desk.AgentView) bool { return agent.Name == Requester }) {
		if _, err := f.Desk.AddAgent(Requester); err != nil {
			return err
		}
	}
	return f.Renew(ctx)
}

// Renew grants the present UTC day's mandate, or amends it to match the settings. One mandate a day
// makes its gas budget a daily one that no restart refills.
func (f *Facilitator) Renew(ctx context.Context) error {
	today, epoch := f.Desk.Clock().Std().Truncate(day), f.authority().Epoch
	grant := domain.Grant{
		ID: fmt.Sprintf("%s-%x", today.Format(time.DateOnly), epoch[:4]), Agent: Requester, GasBudgets: f.Settings.DailyGas,
		StartsAt: domain.TimeOf(today), ExpiresAt: domain.TimeOf(today.Add(day + overlap)),
	}
	for _, minimum := range f.Settings.Minimums {
		grant.Allowances = append(grant.Allowances, domain.Allowance{Asset: minimum.Asset, PerTransfer: unlimited, Total: unlimited, AutoApprove: unlimited})
	}
	for _, payee := range f.Settings.Payees {
		grant.Recipients = append(grant.Recipients, domain.Recipient{Address: payee})
	}
	draft, err := f.Desk.ProposeSettler(grant)
	if err != nil || draft == nil {
		return err
	}
	return f.consent(ctx, *draft)
}

// KeepMandate renews the mandate as the days turn, until ctx ends.
func (f *Facilitator) KeepMandate(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
		if err := f.Renew(ctx); err != nil && ctx.Err() == nil {
			f.Logger.Error("the facilitator cannot renew its mandate", "error", err)
		}
	}
}

func (f *Facilitator) consent(ctx context.Context, draft desk.Draft) error {
	proof, err := f.Owner.Sign(draft.Authorization)
	if err != nil {
		return err
	}
	draft.Authorization.Proofs = []domain.Proof{proof}
	_, err = f.Desk.Apply(ctx, draft.Proposal)
	return err
}

func (f *Facilitator) authority() *domain.Authority {
	var authority domain.Authority
	f.Desk.Do(domain.ActorDesk, func(t *desk.Txn) { authority = *t.Authority() })
	return &authority
}
