package desk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func runPlan(goal string) domain.RunPlan {
	return domain.RunPlan{Goal: goal, Model: "m", Asset: desktest.MDT, Calls: []domain.PlannedCall{{Tool: "t", Price: domain.NewAmount(5)}}}
}

func TestARunOutlivesARestartAndTakesItsTurnsInOrder(t *testing.T) {
	d := desktest.New(t)
	refused := func(code domain.Code, err error) {
		t.Helper()
		if err == nil || domain.AsError(err).Code != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	run, err := d.StartRun(runPlan("Find it"))
	d.Must(err)
	_, err = d.StartRun(runPlan("find  IT"))
	refused(domain.IDConflict, err)

	first := domain.Turn{Text: "one"}
	d.Must(d.RecordTurn(run.ID, run.Next(1, first)))
	d.Must(d.RecordTurn(run.ID, run.Next(1, first)))
	refused(domain.IDConflict, d.RecordTurn(run.ID, run.Next(1, domain.Turn{Text: "another"})))
	refused(domain.IDConflict, d.RecordTurn(run.ID, run.Next(3, first)))
	refused(domain.LimitExceeded, d.RecordTurn(run.ID, run.Next(2, domain.Turn{Text: strings.Repeat("x", domain.MaxTurnBytes)})))

	d.Restart()
	resumed, err := d.ResumeRun(run.ID)
	d.Must(err)
	if _, works := d.Authenticate(run.Token); works || len(resumed.Turns) != 1 || resumed.Turns[0].Text != "one" {
		t.Errorf("the old token works: %v; resumed as %+v", works, resumed)
	}
	refused(domain.WrongState, d.RecordTurn(run.ID, run.Next(2, first)))
	d.Must(d.RecordTurn(run.ID, resumed.Next(2, first)))

	claim := &domain.Report{Facts: []domain.Finding{{Statement: "So it is", Receipt: "call-1-1", Quote: "so", Verified: true}}}
	view, err := d.EndRun(t.Context(), run.ID, desk.RunEnding{Status: domain.RunCompleted, Report: claim})
	d.Must(err)
	if _, works := d.Authenticate(resumed.Token); works || view.Report.Facts[0].Verified {
		t.Errorf("the token works: %v; the report is %+v", works, view.Report)
	}
	if again, err := d.EndRun(t.Context(), run.ID, desk.RunEnding{Status: domain.RunFailed}); err != nil || again.Status != domain.RunCompleted {
		t.Errorf("ended again: %+v, %v", again, err)
	}
	refused(domain.WrongState, d.RecordTurn(run.ID, resumed.Next(3, first)))
	_, err = d.StartRun(runPlan("Find it"))
	d.Must(err)
	d.CheckReplay()
}

func TestRunsArePagedNewestFirst(t *testing.T) {
	d := desktest.New(t)
	for i := range 5 {
		_, err := d.StartRun(runPlan(fmt.Sprint(i)))
		d.Must(err)
	}
	goals := ""
	for search := (desk.RunSearch{Limit: 2, Cursor: "0"}); search.Cursor != ""; {
		page, err := d.ListRuns(search)
		d.Must(err)
		for _, run := range page.Items {
			goals += run.Goal
		}
		goals, search.Cursor = goals+" ", page.Cursor
	}
	if goals != "43 21 0 " {
		t.Errorf("pages: %q", goals)
	}
}
