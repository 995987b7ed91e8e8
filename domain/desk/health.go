package desk

import "github.com/mandate-desk/mandate/domain"

// Level says how much a finding matters.
type Level string

// The levels.
const (
	LevelOK      Level = "ok"
	LevelWarning Level = "warning" // payments work, but something is at risk
	LevelFailure Level = "failure" // some payment cannot go through, or a secret is exposed
)

// Finding is the result of one health check.
type Finding struct {
	Area    string `json:"area"`
	Level   Level  `json:"level" enum:"ok,warning,failure"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty" doc:"What to do; absent if all is well"`
}

// StuckStep is a step that has needed attention and is still in no block.
type StuckStep struct {
	domain.StepID
	Cause      domain.Code // of its latest alert
	WaitingFor string
}

// Stuck lists the first of the stuck steps, oldest first, and counts them all.
func (d *Desk) Stuck(most int) (steps []StuckStep, all int) {
	d.Do(domain.Owner, func(t *Txn) {
		for _, op := range t.Open("") {
			for ref := range op.Refs() {
				p := ref.Progress()
				if p.Final || p.Inclusion != nil || len(p.Alerts) == 0 {
					continue
				}
				if all++; all <= most {
					steps = append(steps, StuckStep{ref.ID(), p.Alerts[len(p.Alerts)-1], d.waitingFor(ref)})
				}
			}
		}
	})
	return steps, all
}
