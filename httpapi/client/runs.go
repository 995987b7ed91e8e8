package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// PriceOrder asks a seller's price, without paying.
func (c *Client) PriceOrder(ctx context.Context, request desk.PriceRequest) (desk.PriceTag, error) {
	return Call[desk.PriceTag](ctx, c, http.MethodPost, "/prices", request)
}

// Runs reads a page of runs.
func (c *Client) Runs(ctx context.Context, search desk.RunSearch) (desk.Page[desk.RunSummary], error) {
	path := WithQuery("/runs", "openGoal", search.OpenGoal, "cursor", search.Cursor, "limit", strconv.Itoa(search.Limit))
	return Call[desk.Page[desk.RunSummary]](ctx, c, http.MethodGet, path, nil)
}

// Run reads one run in full.
func (c *Client) Run(ctx context.Context, id string) (desk.RunView, error) {
	return Call[desk.RunView](ctx, c, http.MethodGet, "/runs/"+segment(id), nil)
}

// StartRun records a plan and adds its agent, which has no mandate yet.
func (c *Client) StartRun(ctx context.Context, plan domain.RunPlan) (desk.RunCheckpoint, error) {
	return Call[desk.RunCheckpoint](ctx, c, http.MethodPost, "/runs", plan)
}

// ResumeRun reads an open run, and replaces its agent's token.
func (c *Client) ResumeRun(ctx context.Context, id string) (desk.RunCheckpoint, error) {
	return Call[desk.RunCheckpoint](ctx, c, http.MethodPost, "/runs/"+segment(id)+"/resume", nil)
}

// RecordTurn journals a run's next turn.
func (c *Client) RecordTurn(ctx context.Context, id string, turn desk.RunTurn) error {
	_, err := Call[struct{}](ctx, c, http.MethodPost, "/runs/"+segment(id)+"/turns", turn)
	return err
}

// EndRun has the desk check the report, end the run and remove its agent.
func (c *Client) EndRun(ctx context.Context, id string, ending desk.RunEnding) (desk.RunView, error) {
	return Call[desk.RunView](ctx, c, http.MethodPost, "/runs/"+segment(id)+"/end", ending)
}
