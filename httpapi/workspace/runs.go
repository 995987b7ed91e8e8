package workspace

import (
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

type runsPage struct {
	Runs  []desk.RunSummary
	Older string
}

func (ws *Workspace) showRuns(v *visit) error {
	found, err := ws.Desk.ListRuns(desk.RunSearch{Cursor: v.field("cursor")})
	if err != nil {
		return err
	}
	return v.show("runs", "Runs", runsPage{found.Items, v.pageLink(found.Cursor)})
}

type runPage struct {
	desk.RunView
	Facts      []citedFact
	Unverified int
}

// citedFact links to its receipt only if the run has one by that name, since the model chose it.
type citedFact struct {
	domain.Finding
	Exists bool
}

func (ws *Workspace) showRun(v *visit) error {
	run, err := ws.Desk.ShowRun(v.r.PathValue("id"))
	if err != nil {
		return err
	}
	page := runPage{RunView: run}
	for i := range run.Receipts {
		run.Receipts[i].Agent = run.ID
	}
	if run.Report != nil {
		for _, fact := range run.Report.Facts {
			exists := slices.ContainsFunc(run.Receipts, func(receipt desk.Summary) bool { return receipt.OperationID == fact.Receipt })
			if page.Facts = append(page.Facts, citedFact{fact, exists}); !fact.Verified {
				page.Unverified++
			}
		}
	}
	return v.show("run", run.ID, page)
}
