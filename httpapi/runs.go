package httpapi

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

type runQuery struct {
	PageQuery
	OpenGoal string `query:"openGoal" doc:"Only the open run with this goal"`
}

type runPath struct {
	ID string `path:"id"`
}

type turnInput struct {
	ID   string `path:"id"`
	Body desk.RunTurn
}

type endingInput struct {
	ID   string `path:"id"`
	Body desk.RunEnding
}

func runRoutes(a *api) {
	route(a, "POST /prices", "priceOrder", "Ask a seller's price, without paying", func(ctx context.Context, in *body[desk.PriceRequest]) (desk.PriceTag, error) {
		return a.Desk.PriceOrder(ctx, in.Body)
	})
	route(a, "GET /runs", "listRuns", "List runs, newest first", func(_ context.Context, in *runQuery) (desk.Page[desk.RunSummary], error) {
		return a.Desk.ListRuns(desk.RunSearch{OpenGoal: in.OpenGoal, Cursor: in.Cursor, Limit: in.Limit})
	})
	route(a, "GET /runs/{id}", "getRun", "A run with its plan, receipts and report", func(_ context.Context, in *runPath) (desk.RunView, error) {
		return a.Desk.ShowRun(in.ID)
	})
	route(a, "POST /runs", "startRun", "Record a plan and add its agent, which permits nothing", func(_ context.Context, in *body[domain.RunPlan]) (desk.RunCheckpoint, error) {
		return a.Desk.StartRun(in.Body)
	})
	route(a, "POST /runs/{id}/resume", "resumeRun", "Read an open run, and replace its agent's token", func(_ context.Context, in *runPath) (desk.RunCheckpoint, error) {
		return a.Desk.ResumeRun(in.ID)
	})
	route(a, "POST /runs/{id}/turns", "recordTurn", "Record a model's turn", func(_ context.Context, in *turnInput) (none, error) {
		return none{}, a.Desk.RecordTurn(in.ID, in.Body)
	})
	route(a, "POST /runs/{id}/end", "endRun", "Check a run's report, end the run and remove its agent", func(ctx context.Context, in *endingInput) (desk.RunView, error) {
		return a.Desk.EndRun(ctx, in.ID, in.Body)
	})
}
