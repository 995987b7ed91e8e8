package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// buyer makes a run's calls with its agent's token, and puts what came of them into words for the model.
type buyer struct {
	mcp   *agent.Client
	plan  *domain.RunPlan
	tools []tool
	tell  func(string)

	calls, shown int // shown counts bytes of replies
}

// outcome is the desk's word on a call, and the start of the seller's.
type outcome struct {
	verdict  string
	response *desk.Response
	stored   bool // read_response has the rest
}

// result makes a call or, if it is past, only reads what came of it. An error ends the conversation.
func (b *buyer) result(ctx context.Context, id string, call domain.ToolCall, past bool) (string, error) {
	o, err := b.outcome(ctx, id, call, past)
	var text string
	if err == nil && o.response != nil {
		text, err = b.read(ctx, id, &o)
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		switch refusal := domain.AsError(err); refusal.Code {
		case domain.Unauthorized:
			return "", errShutOut
		case domain.DeskUnavailable, domain.SigningRouteUnavailable, domain.CodeIdentityMismatch, domain.Internal:
			return "", err
		default:
			o.verdict = fmt.Sprintf("refused (%s): %.*q", refusal.Code, domain.MaxFindingLength, refusal.Message)
		}
	}
	b.tell(fmt.Sprintf("%s %s: %s", id, domain.Quote(call.Tool), o.verdict))
	return domain.Visible(o.verdict) + "\n" + text, nil
}

func (b *buyer) outcome(ctx context.Context, id string, call domain.ToolCall, past bool) (outcome, error) {
	if b.calls++; past {
		return b.recall(ctx, id)
	}
	if b.calls > domain.MaxRunCalls || b.shown >= maxRunText {
		return outcome{}, domain.Errorf(domain.LimitExceeded, "the run has made its %d calls or read its %d KiB: report now", domain.MaxRunCalls, maxRunText>>10)
	}
	t, order, err := orderFor(b.tools, call)
	if err != nil {
		return outcome{}, err
	}
	request := desk.PurchaseRequest{Order: order, OperationID: id, MaxAmount: b.ceiling(t.Name)}
	for attempt := 1; ; attempt++ {
		bought, err := b.mcp.PayURL(ctx, request)
		switch {
		case err != nil && domain.AsError(err).Code == domain.IDConflict: // the tool was edited since the crash
			return b.recall(ctx, id)
		case err != nil:
			return outcome{}, err
		case bought.Free != nil:
			return outcome{verdict: "free, so it has no receipt, and no fact from it can be verified", response: bought.Free.Response}, nil
		case bought.Receipt.Status != domain.Executing || bought.Receipt.Response != nil || attempt == maxDeliveries:
			return outcomeOf(bought.Receipt), nil
		}
	}
}

// ceiling is the highest price that the owner saw for a tool, so that no seller can take the rest of the cap in one call.
func (b *buyer) ceiling(name string) domain.AmountText {
	highest := domain.NewAmount(1)
	for _, call := range b.plan.Calls {
		if call.Tool == name {
			highest = highest.Max(call.Price)
		}
	}
	return domain.AmountText(highest.Format(b.plan.Asset.Decimals))
}

// recall cannot pay. Trying a failed call again could, although the model may have replaced it since.
func (b *buyer) recall(ctx context.Context, id string) (outcome, error) {
	receipt, err := b.mcp.GetReceipt(ctx, id, 0)
	if err != nil && domain.AsError(err).Code == domain.NotFound {
		return outcome{verdict: "nothing was paid, and no reply was kept"}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	if receipt.Repeated = true; receipt.Purchase != nil && receipt.Purchase.Reply != nil {
		response, err := b.mcp.ReadResponse(ctx, id, 0)
		if err != nil {
			return outcome{}, err
		}
		receipt.Response = &response
	}
	return outcomeOf(&receipt), nil
}

func outcomeOf(receipt *desk.Receipt) outcome {
	o := outcome{response: receipt.Response, stored: true}
	price := receipt.Steps[0].Amount + " " + receipt.Steps[0].Asset
	switch {
	case receipt.Purchase != nil && receipt.Purchase.Delivered:
		if o.verdict = fmt.Sprintf("receipt %s, bought for %s", receipt.OperationID, price); receipt.Repeated {
			o.verdict += " earlier, and not paid again"
		}
	case len(receipt.Violations) > 0:
		o.verdict = fmt.Sprintf("denied (%s), and nothing was paid: %s", receipt.Violations[0].Code, receipt.Violations[0].Message)
	case receipt.Status == domain.Completed:
		o.verdict = "paid " + price + " but not delivered"
	case receipt.Status.Ended():
		o.verdict = string(receipt.Status) + ", and nothing was paid"
	default:
		o.verdict = "not delivered; its " + price + " may still be paid, and counts against the budget"
	}
	return o
}

// read gathers as much of a reply as the model may see.
func (b *buyer) read(ctx context.Context, id string, o *outcome) (string, error) {
	part := *o.response
	if o.verdict += fmt.Sprint("; status ", part.Status); part.Encoding != "" {
		o.verdict += "; the reply is not text"
		return "", nil
	}
	text := part.Body
	for o.stored && part.NextOffset != 0 && len(text) < maxReplyText && part.Encoding == "" {
		var err error
		if part, err = b.mcp.ReadResponse(ctx, id, part.NextOffset); err != nil {
			return "", err
		}
		if part.Encoding == "" {
			text += part.Body
		}
	}
	if part.Truncated || part.Encoding != "" || len(text) > maxReplyText {
		o.verdict += "; only the start of the reply is shown"
		text = strings.ToValidUTF8(text[:min(len(text), maxReplyText)], "")
	}
	b.shown += len(text)
	return cmp.Or(text, "(empty)"), nil
}
