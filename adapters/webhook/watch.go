package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/journal"
)

// nearlyUsed is the share of a limit, in thousandths, at which the owner is told.
const nearlyUsed = 800

// asksOwner is in the data of every request that needs approval. Looking for it spares decoding the others.
var asksOwner = []byte(`"ask":"`)

// follow reads the records beyond the cursor, and returns the agents whose budgets may have filled.
func (h *hook) follow(ctx context.Context) (spenders map[string]bool) {
	spenders = map[string]bool{}
	for record, err := range h.journal.Records(h.Cursor.Seq+1, 0) {
		if err == nil {
			err = h.read(record, spenders)
		}
		if err != nil {
			h.log.Error("the journal cannot be read for notifications", "cause", err)
			break
		}
		if h.Cursor = (journal.Head{Seq: record.Seq, Hash: record.Hash}); ctx.Err() != nil {
			break
		}
	}
	return spenders
}

func (h *hook) read(record journal.Record, spenders map[string]bool) error {
	switch record.Type {
	case "operation.requested":
		if bytes.Contains(record.Data, asksOwner) {
			h.note(config.ApprovalWanted, record.Seq, notice{})
		}
	case "step.stuck":
		var stuck domain.StepStuck
		if err := json.Unmarshal(record.Data, &stuck); err != nil {
			return err
		}
		kind := config.StepStuck
		if stuck.Code == domain.SourcesContradict {
			kind = config.SourcesContradict
		}
		h.note(kind, record.Seq, h.stuckNotice(&stuck))
	case "operation.approved", "mandate.amended":
		if !h.wants(config.BudgetNearlyUsed) {
			return nil
		}
		var about struct {
			domain.About
			Grant struct{ Agent string }
		}
		if err := json.Unmarshal(record.Data, &about); err != nil {
			return err
		}
		spenders[about.Operation.Requester()+about.Grant.Agent] = true // each type has one of the two
	}
	return nil
}

// note adds to the backlog of a kind that the owner chose.
func (h *hook) note(kind config.Notice, seq uint64, what notice) {
	if !h.wants(kind) {
		return
	}
	news, begun := h.Backlog[kind]
	if !begun {
		news = backlog{From: seq, First: what}
	}
	news.To = seq
	news.Count++
	h.Backlog[kind] = news
}

// watchBudgets notes each limit of these agents that has reached the mark, and forgets those that are below it again.
func (h *hook) watchBudgets(agents map[string]bool) {
	if len(agents) == 0 {
		return
	}
	above := map[string]string{}
	for use := range h.desk.BudgetUses(slices.Collect(maps.Keys(agents))...) {
		if use.Thousandths() < nearlyUsed {
			continue
		}
		limit := fmt.Sprintf("%s: %s on %s %s", use.Mandate, use.Asset.Symbol, use.Asset.Network, use.Phrase())
		above[limit] = use.Agent
		if _, told := h.NearlyUsed[limit]; !told {
			h.note(config.BudgetNearlyUsed, h.Cursor.Seq, h.budgetNotice(use))
		}
	}
	maps.DeleteFunc(h.NearlyUsed, func(_, agent string) bool { return agents[agent] })
	maps.Copy(h.NearlyUsed, above)
}

// watchSigner notes, once for each outage, that nothing can be signed.
func (h *hook) watchSigner(ctx context.Context) {
	if !h.wants(config.SignerUnavailable) || !h.desk.Paired() {
		return
	}
	call, cancel := context.WithTimeout(ctx, h.pace.timeout)
	defer cancel()
	switch err := h.desk.Route(call); {
	case ctx.Err() != nil:
	case err == nil:
		h.downSince, h.SignerDown = time.Time{}, false
		delete(h.Backlog, config.SignerUnavailable)
	case h.downSince.IsZero():
		h.downSince = time.Now()
	case !h.SignerDown && time.Since(h.downSince) > h.pace.signerGrace:
		h.SignerDown = true
		h.note(config.SignerUnavailable, h.Cursor.Seq, h.signerNotice(domain.AsError(err).Code))
	}
}
