package webhook

import (
	"fmt"
	"net/url"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// payload is the body of a standard webhook.
type payload struct {
	Type      config.Notice `json:"type"`
	Timestamp string        `json:"timestamp"`
	Data      notice        `json:"data"`
}

// notice is what the owner is told. Title and Text hold nothing that an agent or a source wrote.
type notice struct {
	Title     string              `json:"title"`
	Text      string              `json:"text"`
	Link      string              `json:"link"`
	Count     int                 `json:"count"`
	Operation domain.OperationKey `json:"operation,omitempty"`
	Mandate   string              `json:"mandate,omitempty"`
	Code      domain.Code         `json:"code,omitempty"`
}

// summarize makes one notice of a backlog, unless nothing of it matters any longer.
func (h *hook) summarize(kind config.Notice, news backlog) (told notice, matters bool) {
	if kind == config.ApprovalWanted {
		asks := h.desk.Asks(news.From, news.To)
		return h.approvalNotice(asks), asks.Count > 0
	}
	told = news.First
	if told.Count = news.Count; news.Count > 1 {
		told.Text += fmt.Sprintf(" (And %d more like it.)", news.Count-1)
	}
	return told, true
}

func (h *hook) approvalNotice(asks desk.Asks) notice {
	told := notice{Title: "Approval wanted", Text: fmt.Sprintf("%d requests are waiting.", asks.Overall), Link: h.desk.WorkspaceURL + "/", Count: asks.Overall}
	if asks.Count == 1 {
		told.Text = asks.First.Requester() + " asks: " + domain.Visible(asks.Sentence)
		told.Link, told.Operation, told.Count = h.operationLink(asks.First), asks.First, 1
	}
	return told
}

func (h *hook) stuckNotice(stuck *domain.StepStuck) notice {
	step := fmt.Sprintf("line %d of a request by %s", stuck.Step+1, stuck.Operation.Requester())
	told := notice{
		Title: "A payment is stuck", Text: fmt.Sprintf("The desk cannot go on with %s: %s.", step, stuck.Code),
		Link: h.operationLink(stuck.Operation), Operation: stuck.Operation, Code: stuck.Code,
	}
	if stuck.Code == domain.NotDelivered {
		told.Title, told.Text = "Paid but not delivered", fmt.Sprintf("A seller took the payment for a purchase by %s, and has not delivered.", stuck.Operation.Requester())
	}
	if stuck.Code == domain.SourcesContradict {
		told.Title, told.Text = "Sources contradict each other", fmt.Sprintf("The RPC sources disagree about %s. Its budget stays held.", step)
	}
	return told
}

func (h *hook) budgetNotice(use desk.BudgetUse) notice {
	return notice{
		Title: "A budget is nearly used",
		Text: fmt.Sprintf("%s has used %d%% of %s %s on %s; %s is left.",
			use.Agent, use.Thousandths()/10, use.Asset.Format(use.Limit), use.Phrase(), use.Asset.Place(), use.Asset.Format(use.Left())),
		Link: h.desk.WorkspaceURL + "/mandates/" + url.PathEscape(use.Mandate), Mandate: use.Mandate, Code: use.Rule,
	}
}

func (h *hook) signerNotice(code domain.Code) notice {
	cause := "The signer is locked or not running. Start it with: mandate signer serve"
	if code == domain.CodeIdentityMismatch {
		cause = "Desk and signer do not both run the trusted build. Find out why with: mandate doctor"
	}
	return notice{Title: "Nothing can be signed", Text: cause, Link: h.desk.WorkspaceURL + "/", Code: code}
}

func (h *hook) operationLink(key domain.OperationKey) string {
	return h.desk.WorkspaceURL + "/operations/" + url.PathEscape(key.Requester()) + "/" + url.PathEscape(key.ID())
}
