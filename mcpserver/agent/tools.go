package agent

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mandate-desk/mandate/domain/desk"
)

func send[R, A any](ctx context.Context, c *Client, tool string, arguments A) (R, error) {
	encoded, _ := json.Marshal(arguments) // only strings, numbers and booleans
	return call[R](ctx, c, tool, encoded)
}

// GetContext reads the agent's mandates and latest operations.
func (c *Client) GetContext(ctx context.Context) (desk.Context, error) {
	return call[desk.Context](ctx, c, "get_context", nil)
}

// PlanTransfers requests payments. A denial is a receipt, not an error.
func (c *Client) PlanTransfers(ctx context.Context, request desk.TransferRequest) (desk.Receipt, error) {
	return send[desk.Receipt](ctx, c, "plan_transfers", struct {
		OperationID       string              `json:"operationId"`
		Transfers         []desk.TransferLine `json:"transfers"`
		Asset             string              `json:"asset,omitempty"`
		MandateID         string              `json:"mandateId,omitempty"`
		Memo              string              `json:"memo,omitempty"`
		ExecuteOnApproval bool                `json:"executeOnApproval,omitempty"`
	}(request))
}

type operation struct {
	OperationID string `json:"operationId"`
	PlanHash    string `json:"planHash,omitempty"`
	WaitSeconds int    `json:"waitSeconds,omitempty"`
}

// PreflightPlan runs an operation's checks again.
func (c *Client) PreflightPlan(ctx context.Context, operationID string) (desk.Receipt, error) {
	return send[desk.Receipt](ctx, c, "preflight_plan", operation{OperationID: operationID})
}

// ExecuteApprovedPlan pays an approved operation, at most once.
func (c *Client) ExecuteApprovedPlan(ctx context.Context, operationID, planHash string) (desk.Receipt, error) {
	return send[desk.Receipt](ctx, c, "execute_approved_plan", operation{OperationID: operationID, PlanHash: planHash})
}

// GetReceipt reads an operation, after waiting up to wait, in whole seconds, for it to be approved or to end.
func (c *Client) GetReceipt(ctx context.Context, operationID string, wait time.Duration) (desk.Receipt, error) {
	return send[desk.Receipt](ctx, c, "get_receipt", operation{OperationID: operationID, WaitSeconds: int(wait / time.Second)})
}

// CancelPlan withdraws an operation.
func (c *Client) CancelPlan(ctx context.Context, operationID string) (desk.Receipt, error) {
	return send[desk.Receipt](ctx, c, "cancel_plan", operation{OperationID: operationID})
}

// Search filters the agent's operations. Empty members match everything.
type Search struct {
	Status    string `json:"status,omitempty"`
	Reference string `json:"reference,omitempty"`
	To        string `json:"to,omitempty"`
	Since     string `json:"since,omitempty"`
	Cursor    string `json:"cursor,omitempty"`
}

// ListOperations reads a page of the agent's operations, newest first.
func (c *Client) ListOperations(ctx context.Context, search Search) (desk.Page[desk.Summary], error) {
	return send[desk.Page[desk.Summary]](ctx, c, "list_operations", search)
}
