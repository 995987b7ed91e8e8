package desk

import (
	"iter"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// RunSummary is one line about a run. Amounts are in whole tokens.
type RunSummary struct {
	ID        string           `json:"id" doc:"Also the name of the run's agent"`
	Goal      string           `json:"goal"`
	Model     string           `json:"model"`
	Status    domain.RunStatus `json:"status" enum:"open,completed,failed,cancelled"`
	Detail    string           `json:"detail,omitempty" doc:"Why it failed or was cancelled"`
	StartedAt string           `json:"startedAt"`
	EndedAt   string           `json:"endedAt,omitempty"`
	Turns     int              `json:"turns"`
	MandateID string           `json:"mandateId,omitempty"`
	Asset     string           `json:"asset"`
	Network   string           `json:"network"`
	Cap       string           `json:"cap"`
	Spent     string           `json:"spent"`
	Held      string           `json:"held" doc:"Signed for, and not yet seen on the chain"`
}

// RunView is a run in full. Its report and its calls' arguments are a model's words: untrusted.
type RunView struct {
	RunSummary
	Plan     []PlannedCallView `json:"plan"`
	Receipts []Summary         `json:"receipts" doc:"The operations of the run's agent, oldest first"`
	Report   *domain.Report    `json:"report,omitempty"`
}

// PlannedCallView is a call as the owner was shown it.
type PlannedCallView struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Method    string `json:"method"`
	URL       string `json:"url"`
	Price     string `json:"price"`
}

// RunSearch asks for a page of runs.
type RunSearch struct {
	OpenGoal string // only the open run with this goal
	Cursor   string
	Limit    int
}

// ListRuns lists runs, newest first.
func (d *Desk) ListRuns(search RunSearch) (Page[RunSummary], error) {
	return Query(d.Books, domain.Owner, func(t *Txn) (Page[RunSummary], error) {
		return paginate(search.Cursor, search.Limit, func(below uint64) iter.Seq2[uint64, *RunSummary] {
			return func(yield func(uint64, *RunSummary) bool) {
				if search.OpenGoal != "" {
					if run := t.Run(t.OpenRun(search.OpenGoal)); run != nil {
						yield(run.Started, new(t.runView(run).RunSummary))
					}
					return
				}
				for run := range t.Runs(below) {
					if !yield(run.Started, new(t.runView(run).RunSummary)) {
						return
					}
				}
			}
		})
	})
}

// ShowRun reads one run in full.
func (d *Desk) ShowRun(id string) (RunView, error) {
	return Query(d.Books, domain.Owner, func(t *Txn) (RunView, error) {
		run, err := t.run(id)
		if err != nil {
			return RunView{}, err
		}
		view, filter := t.runView(run), Filter{Requester: run.ID}
		for op := range t.Operations(filter, 0) {
			if filter.Matches(op) {
				summary := summaryOf(op)
				if !summary.Status.Ended() {
					summary.Reason = "" // the run's end revoked its mandate, which stops no payment that was sent
				}
				view.Receipts = append(view.Receipts, summary)
			}
			if len(view.Receipts) == MaxPage {
				break
			}
		}
		slices.Reverse(view.Receipts)
		return view, nil
	})
}

// runView leaves out the receipts.
func (t *Txn) runView(run *domain.Run) RunView {
	timeOf := func(seq uint64) string {
		entry, _ := t.Entry(seq)
		return entry.Time.String()
	}
	plan := recorded[*domain.RunStarted](t, run.Started).Plan
	decimals := plan.Asset.Decimals
	view := RunView{Receipts: []Summary{}, RunSummary: RunSummary{
		ID: run.ID, Goal: plan.Goal, Model: plan.Model, Status: domain.RunOpen, StartedAt: timeOf(run.Started), Turns: len(run.Turns),
		Asset: plan.Asset.Symbol, Network: plan.Asset.Network, Cap: plan.Cap().Format(decimals), Spent: "0", Held: "0",
	}}
	for _, call := range plan.Calls {
		view.Plan = append(view.Plan, PlannedCallView{call.Tool, call.Arguments, call.Method, call.URL, call.Price.Format(decimals)})
	}
	if mandate := t.runMandate(run); mandate != nil {
		meter := t.Meter(domain.MandateMeter(domain.MeterSpend, mandate.ID, plan.Asset))
		view.MandateID, view.Spent, view.Held = mandate.ID, meter.Spent.Format(decimals), meter.Held.Format(decimals)
	}
	if run.Ended != 0 {
		end := recorded[*domain.RunEnded](t, run.Ended)
		view.Status, view.Detail, view.Report, view.EndedAt = end.Status, end.Detail, end.Report, timeOf(run.Ended)
	}
	return view
}
