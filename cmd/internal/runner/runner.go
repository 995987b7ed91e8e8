// Package runner pursues an owner's goal with a model and paid tools. It plans and keeps the journal
// as the owner, and buys as the run's agent over MCP. The model sees only goal, tools and replies.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/model"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

// Limits besides those in domain.
const (
	maxPlanTurns  = 8
	maxReplyText  = 48 << 10  // of one reply, shown to the model
	maxRunText    = 256 << 10 // of all results; once it is reached, nothing more is bought
	timeLimit     = 20 * time.Minute
	mandateLife   = "30m"
	timeToWindUp  = 30 * time.Second
	maxDeliveries = 3 // pay_url calls for a purchase that has no reply yet
)

// Runner joins a desk, a model and the owner's tools.
type Runner struct {
	owner *client.Client
	model *model.Client
	tools []tool
	tell  func(line string)
}

// New reads the model's key and the tools' headers. tell is given lines of progress, which hold untrusted text.
func New(owner *client.Client, settings *config.Config, tell func(line string)) (r *Runner, err error) {
	r = &Runner{owner: owner, tell: tell}
	if r.model, err = model.New(settings.Model); err != nil {
		return nil, err
	}
	if len(settings.Tools) == 0 {
		return nil, domain.Invalidf("%s lists no [tools.NAME] for a run to call: see docs/runs.md", config.FileName)
	}
	for _, listed := range settings.Tools {
		headers, err := listed.Headers()
		if err != nil {
			return nil, err
		}
		r.tools = append(r.tools, tool{listed, headers})
	}
	return r, nil
}

// planned lists the tools that a plan uses, which are all that its run may call.
func (r *Runner) planned(plan *domain.RunPlan) (tools []tool) {
	for _, t := range r.tools {
		if slices.ContainsFunc(plan.Calls, func(call domain.PlannedCall) bool { return call.Tool == t.Name }) {
			tools = append(tools, t)
		}
	}
	return tools
}

// Terms are the mandate of a run: its cap, without approvals, at its tools' prefixes only.
func (r *Runner) Terms(run *desk.RunCheckpoint) desk.Terms {
	asset := run.Plan.Asset
	limit := domain.AmountText(run.Plan.Cap().Format(asset.Decimals))
	terms := desk.Terms{Agent: run.ID, Expires: mandateLife, Assets: []desk.AssetTerms{{
		Asset: asset.Symbol, Network: asset.Network, Total: limit, PerTransfer: limit, AutoApprove: limit,
	}}}
	for _, t := range r.planned(&run.Plan) {
		terms.URLs = append(terms.URLs, t.Prefix)
	}
	return terms
}

func limited(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeLimit, domain.Errorf(domain.LimitExceeded, "it took more than %.0f minutes", timeLimit.Minutes()))
}

// Abandon ends a run for a cause, even if ctx is done, and returns the error to show. A run that
// the desk cannot be told about, or that another runner has taken over, stays open.
func (r *Runner) Abandon(ctx context.Context, id string, cause error) error {
	ending := desk.RunEnding{Status: domain.RunFailed, Detail: fmt.Sprintf("%.*s", domain.MaxFindingLength, cause.Error())}
	switch code := domain.AsError(cause).Code; {
	case ctx.Err() != nil:
		ending, cause = desk.RunEnding{Status: domain.RunCancelled, Detail: "interrupted"}, domain.Errorf(domain.CancelledByOwner, "interrupted")
	case code == domain.NotApproved:
		ending = desk.RunEnding{Status: domain.RunCancelled, Detail: "the owner did not agree"}
		cause = domain.Errorf(code, "you did not agree, so nothing was paid")
	case code == domain.DeskUnavailable:
		return stillOpen(id, domain.Errorf(code, "the desk stopped answering"))
	case errors.Is(cause, errShutOut):
		return fmt.Errorf("%w; `mandate runs %s` shows it", cause, id)
	}
	if _, err := r.end(ctx, id, ending); err != nil {
		return stillOpen(id, cause)
	}
	return fmt.Errorf("%w\n%s has ended and its agent is removed; `mandate runs %[2]s` shows what it paid", cause, id)
}

var errShutOut = domain.Errorf(domain.WrongState, "the run was taken over by another `mandate run`, or ended, or its agent was removed")

func stillOpen(id string, cause error) error {
	return fmt.Errorf("%w\n%s is still open: `mandate run --resume %[2]s` goes on without paying again", cause, id)
}

func (r *Runner) end(ctx context.Context, id string, ending desk.RunEnding) (desk.RunView, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeToWindUp)
	defer cancel()
	return r.owner.EndRun(ctx, id, ending)
}
