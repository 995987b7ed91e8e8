package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Status reads the desk at a glance.
func (c *Client) Status(ctx context.Context) (Overview, error) {
	return Call[Overview](ctx, c, http.MethodGet, "/status", nil)
}

// Wallets reads the address and balances on every network.
func (c *Client) Wallets(ctx context.Context) ([]desk.Wallet, error) {
	return Call[[]desk.Wallet](ctx, c, http.MethodGet, "/wallets", nil)
}

// Freeze holds back every agent.
func (c *Client) Freeze(ctx context.Context) (desk.Narrowed, error) {
	return Call[desk.Narrowed](ctx, c, http.MethodPost, "/freeze", nil)
}

// PlanWithdrawal plans a withdrawal, which runs once it is approved.
func (c *Client) PlanWithdrawal(ctx context.Context, request desk.WithdrawalRequest) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, "/withdrawals", request)
}

// SignInLink makes a one-time link to the workspace. A viewer's session only reads.
func (c *Client) SignInLink(ctx context.Context, viewer bool) (Link, error) {
	return Call[Link](ctx, c, http.MethodPost, "/links/sign-in", SignIn{Viewer: viewer})
}

// EnrollLink makes a one-time link that adds a passkey.
func (c *Client) EnrollLink(ctx context.Context) (Link, error) {
	return Call[Link](ctx, c, http.MethodPost, "/links/enroll", nil)
}

// Agents lists the agents by name.
func (c *Client) Agents(ctx context.Context) ([]desk.AgentView, error) {
	return Call[[]desk.AgentView](ctx, c, http.MethodGet, "/agents", nil)
}

// AddAgent makes an agent. Its token cannot be read again.
func (c *Client) AddAgent(ctx context.Context, name string) (desk.Credential, error) {
	return Call[desk.Credential](ctx, c, http.MethodPost, "/agents", NewAgent{Name: name})
}

// RotateAgent replaces an agent's token.
func (c *Client) RotateAgent(ctx context.Context, name string) (desk.Credential, error) {
	return Call[desk.Credential](ctx, c, http.MethodPost, "/agents/"+segment(name)+"/rotate", nil)
}

// RemoveAgent ends an agent's token and revokes its mandates.
func (c *Client) RemoveAgent(ctx context.Context, name string) (desk.Narrowed, error) {
	return Call[desk.Narrowed](ctx, c, http.MethodDelete, "/agents/"+segment(name), nil)
}

// Contacts lists the address book.
func (c *Client) Contacts(ctx context.Context) ([]domain.Recipient, error) {
	return Call[[]domain.Recipient](ctx, c, http.MethodGet, "/contacts", nil)
}

// NameContact enters an address in the address book or, with an empty name, takes it out.
func (c *Client) NameContact(ctx context.Context, address, name string) (domain.Recipient, error) {
	return Call[domain.Recipient](ctx, c, http.MethodPut, "/contacts/"+segment(address), Contact{Name: name})
}

// Mandates reads a page of mandates.
func (c *Client) Mandates(ctx context.Context, search desk.MandateSearch) (desk.Page[desk.MandateView], error) {
	path := WithQuery("/mandates", "agent", search.Agent, "ended", strconv.FormatBool(search.Ended), "cursor", search.Cursor, "limit", strconv.Itoa(search.Limit))
	return Call[desk.Page[desk.MandateView]](ctx, c, http.MethodGet, path, nil)
}

// Mandate reads one mandate in full.
func (c *Client) Mandate(ctx context.Context, id string) (desk.MandateView, error) {
	return Call[desk.MandateView](ctx, c, http.MethodGet, "/mandates/"+segment(id), nil)
}

// Revoke ends a mandate for good.
func (c *Client) Revoke(ctx context.Context, id string) (desk.Narrowed, error) {
	return Call[desk.Narrowed](ctx, c, http.MethodPost, "/mandates/"+segment(id)+"/revoke", nil)
}

// Inbox reads a page of the requests that await approval.
func (c *Client) Inbox(ctx context.Context, cursor string, limit int) (desk.Page[desk.Review], error) {
	return Call[desk.Page[desk.Review]](ctx, c, http.MethodGet, WithQuery("/inbox", "cursor", cursor, "limit", strconv.Itoa(limit)), nil)
}

// Operations reads a page of operations.
func (c *Client) Operations(ctx context.Context, search desk.Search) (desk.Page[desk.Summary], error) {
	path := WithQuery("/operations", "agent", search.Agent, "status", search.Status, "reference", search.Reference,
		"to", search.To, "since", search.Since, "cursor", search.Cursor, "limit", strconv.Itoa(search.Limit))
	return Call[desk.Page[desk.Summary]](ctx, c, http.MethodGet, path, nil)
}

// Review reads an operation with its plan.
func (c *Client) Review(ctx context.Context, key domain.OperationKey) (desk.Review, error) {
	return Call[desk.Review](ctx, c, http.MethodGet, OperationPath(key), nil)
}

// Timeline reads an operation's events, oldest first.
func (c *Client) Timeline(ctx context.Context, key domain.OperationKey) ([]Event, error) {
	return Call[[]Event](ctx, c, http.MethodGet, OperationPath(key)+"/timeline", nil)
}

// Preflight runs an operation's checks again.
func (c *Client) Preflight(ctx context.Context, key domain.OperationKey) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, OperationPath(key)+"/preflight", nil)
}

// Execute starts an approved plan. A zero hash stands for whichever plan was approved.
func (c *Client) Execute(ctx context.Context, key domain.OperationKey, planHash domain.Hash) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, OperationPath(key)+"/execute", Execution{PlanHash: planHash})
}

// Reject refuses a request. The agent is told the reason.
func (c *Client) Reject(ctx context.Context, key domain.OperationKey, reason string) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, OperationPath(key)+"/reject", Rejection{Reason: reason})
}

// Cancel stops what has not been paid yet.
func (c *Client) Cancel(ctx context.Context, key domain.OperationKey) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, OperationPath(key)+"/cancel", nil)
}

// Abandon closes a step, counted from 1, whose outcome cannot be learnt. It counts as spent.
func (c *Client) Abandon(ctx context.Context, key domain.OperationKey, line int) (desk.Receipt, error) {
	return Call[desk.Receipt](ctx, c, http.MethodPost, OperationPath(key)+"/abandon", Abandonment{Line: line})
}
