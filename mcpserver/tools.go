package mcpserver

import (
	"context"
	"fmt"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Some hosts drop the instructions, so the descriptions repeat what keeps money safe.
const instructions = `Mandate pays for you, within limits (mandates) that your owner set. You hold no key and cannot approve anything.
To pay: get_context, plan_transfers, then do what the result's "next" says. Amounts are decimal strings in whole tokens, such as "1.5".
An operationId names one payment for ever. After a timeout or DESK_UNAVAILABLE, repeat the call with the same operationId: it cannot pay twice. A new id is a new payment.
Statuses:
- awaiting_approval: give the owner approvalUrl, then wait with get_receipt.
- approved: not paid yet; call execute_approved_plan.
- executing: may be paid at any moment. Never request it again; wait with get_receipt.
- completed: paid. partial: only some transfers were paid; "next" names the others.
- denied, rejected, cancelled, expired, failed: nothing was paid, and nothing can be.
A denial is the owner's rule: report it, and do not split or disguise a payment to get round it.`

// tools are those of every desk. The list depends on no mandate, because some clients never list it again.
func tools() []tool {
	return []tool{
		define("get_context", "See what may be spent", reads,
			"Start here. Returns the time, your mandates (assets, what is left of each limit, named recipients), and your open and latest operations.",
			getContext),
		define("plan_transfers", "Request payments", pays,
			"Request one or more payments in one asset, and check them against your mandate. Returns an operation whose `next` says what to do: "+
				"awaiting_approval (the owner must decide), approved (call execute_approved_plan) or denied (with the reason). "+
				"It pays nothing itself unless executeOnApproval is true. Repeating a call with the same operationId returns the same operation "+
				"and never pays twice. Never request a payment again under a new id while it is awaiting_approval, approved or executing.",
			planTransfers),
		define("preflight_plan", "Check a plan again", reads,
			"Run an unexecuted plan's checks again on the present limits and balance. Changes nothing. Optional: planning and executing run the checks too.",
			preflightPlan),
		define("execute_approved_plan", "Pay an approved plan", pays,
			"Pay an operation whose status is approved. This moves money and cannot be undone. Safe to repeat: an operation pays at most once. "+
				"If the status comes back as executing, wait with get_receipt and do not request the payment again.",
			executeApprovedPlan),
		define("get_receipt", "Read or wait for an operation", reads,
			"Read an operation, or wait for it with waitSeconds. awaiting_approval and executing: call again to keep waiting. approved: execute it. "+
				"completed: paid. partial: `next` names what was not paid. denied, rejected, cancelled, expired, failed: nothing was or can be paid.",
			getReceipt),
		define("cancel_plan", "Cancel an operation", withdraws,
			"Withdraw one of your operations and free the budget that it holds. A transfer that is already signed may still be paid, so read the returned status.",
			cancelPlan),
		define("list_operations", "Find earlier operations", reads,
			"List your operations, newest first. Use it to see whether something was already paid. If the result has a cursor, more may follow, even after an empty page.",
			listOperations),
	}
}

func getContext(_ context.Context, c *caller, _ struct{}) (desk.Context, error) {
	return c.desk.Context(c.agent), nil
}

type planArguments struct {
	OperationID       string     `json:"operationId" doc:"Your unique name for this request, such as invoice-1042: up to 80 letters, digits and . : - _. Reuse it when you retry"`
	Transfers         []transfer `json:"transfers" doc:"The payments, approved or denied together"`
	Asset             string     `json:"asset,omitempty" doc:"SYMBOL or SYMBOL@NETWORK, such as USDC@base. Needed only if your mandates cover several assets"`
	MandateID         string     `json:"mandateId,omitempty" doc:"The mandate to draw on. Leave it out and the desk picks one that fits"`
	Memo              string     `json:"memo,omitempty" doc:"Why you are paying, for the owner to read"`
	ExecuteOnApproval bool       `json:"executeOnApproval,omitempty" doc:"Pay as soon as it is approved, which may be at once, with no call to execute_approved_plan. Use it if you may be gone by then"`
}

type transfer struct {
	To        string            `json:"to" doc:"A 0x address, or a recipient's name from get_context"`
	Amount    domain.AmountText `json:"amount" doc:"Whole tokens as a decimal string, such as \"12.50\". Never a JSON number or base units"`
	Reference string            `json:"reference,omitempty" doc:"The invoice or order number. Give it whenever there is one: the desk uses it to catch paying twice"`
}

func planTransfers(ctx context.Context, c *caller, a planArguments) (desk.Receipt, error) {
	lines := make([]desk.TransferLine, len(a.Transfers))
	for i, line := range a.Transfers {
		lines[i] = desk.TransferLine(line)
	}
	return c.desk.PlanTransfers(ctx, c.agent, desk.TransferRequest{
		OperationID: a.OperationID, Transfers: lines, Asset: a.Asset, MandateID: a.MandateID, Memo: a.Memo, ExecuteOnApproval: a.ExecuteOnApproval,
	})
}

type operationArguments struct {
	OperationID string `json:"operationId" doc:"As given to plan_transfers"`
}

// key names one of the caller's own operations; no argument can name another agent's.
func (c *caller) key(operationID string) (domain.OperationKey, error) {
	id, err := domain.ParseOperationID(operationID)
	return domain.KeyOf(c.agent, id), err
}

func preflightPlan(ctx context.Context, c *caller, a operationArguments) (desk.Receipt, error) {
	key, err := c.key(a.OperationID)
	if err != nil {
		return desk.Receipt{}, err
	}
	return c.desk.Preflight(ctx, c.agent, key)
}

func cancelPlan(_ context.Context, c *caller, a operationArguments) (desk.Receipt, error) {
	key, err := c.key(a.OperationID)
	if err != nil {
		return desk.Receipt{}, err
	}
	return c.desk.Cancel(c.agent, key)
}

type executeArguments struct {
	OperationID string `json:"operationId" doc:"As given to plan_transfers"`
	PlanHash    string `json:"planHash" doc:"From the operation's latest result"`
}

func executeApprovedPlan(ctx context.Context, c *caller, a executeArguments) (desk.Receipt, error) {
	key, err := c.key(a.OperationID)
	if err != nil {
		return desk.Receipt{}, err
	}
	hash, err := domain.ParseHash(a.PlanHash)
	if err != nil {
		return desk.Receipt{}, fmt.Errorf("planHash: %w", err)
	}
	return c.desk.Execute(ctx, c.agent, key, hash)
}

type receiptArguments struct {
	OperationID string `json:"operationId" doc:"As given to plan_transfers"`
	WaitSeconds int    `json:"waitSeconds,omitempty" doc:"From 0 to 45. Returns early once the operation is approved or has ended"`
}

func getReceipt(_ context.Context, c *caller, a receiptArguments) (desk.Receipt, error) {
	key, err := c.key(a.OperationID)
	wait := time.Duration(a.WaitSeconds) * time.Second
	switch {
	case err != nil:
		return desk.Receipt{}, err
	case wait < 0:
		return desk.Receipt{}, domain.Invalidf("waitSeconds is negative: give 0 to %.0f", domain.MaxWait.Seconds())
	case wait > domain.MaxWait:
		return desk.Receipt{}, domain.Errorf(domain.LimitExceeded, "waitSeconds is at most %.0f: call again to wait longer", domain.MaxWait.Seconds())
	case wait == 0:
		return c.desk.Receipt(c.agent, key)
	}
	ctx, done := c.waiting(wait)
	defer done()
	return c.desk.Await(ctx, c.agent, key)
}

type listArguments struct {
	Status    string `json:"status,omitempty" doc:"One of awaiting_approval, approved, executing, completed, partial, denied, rejected, cancelled, expired, failed"`
	Reference string `json:"reference,omitempty" doc:"An invoice or order number"`
	To        string `json:"to,omitempty" doc:"A 0x address or a recipient's name"`
	Since     string `json:"since,omitempty" doc:"A UTC date (2027-01-31), an RFC 3339 time, or a time ago (24h, 7d)"`
	Cursor    string `json:"cursor,omitempty" doc:"From the previous page"`
}

func listOperations(_ context.Context, c *caller, a listArguments) (desk.Page[desk.Summary], error) {
	return c.desk.List(c.agent, desk.Search{Status: a.Status, Reference: a.Reference, To: a.To, Since: a.Since, Cursor: a.Cursor})
}
