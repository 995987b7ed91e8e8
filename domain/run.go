package domain

import (
	"cmp"
	"fmt"
)

// Limits on a run, which also bound what it adds to the journal.
const (
	MaxGoal      = 2000 // characters
	MaxRunTurns  = 20   // of the model, once the owner has agreed
	MaxRunCalls  = 40   // in a plan, and made by a run
	MaxTurnBytes = 64 << 10
)

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run. An open one is under way, or its runner has died.
const (
	RunOpen      RunStatus = "open"
	RunCompleted RunStatus = "completed"
	RunFailed    RunStatus = "failed"
	RunCancelled RunStatus = "cancelled"
)

// Run says which records of the journal belong to one run. Its id is also its agent's name.
type Run struct {
	ID      string
	Started uint64
	Turns   []uint64
	Ended   uint64
}

// RunPlan is a goal and the priced calls by which a model expects to reach it.
type RunPlan struct {
	Goal  string        `json:"goal"`
	Model string        `json:"model"`
	Asset Asset         `json:"asset"`
	Calls []PlannedCall `json:"calls"`
}

// PlannedCall is one use of a tool, at the price that its seller asked.
type PlannedCall struct {
	Tool      string  `json:"tool"`
	Arguments string  `json:"arguments"`
	Method    string  `json:"method"`
	URL       string  `json:"url"`
	Payee     Address `json:"payee,omitzero"`
	Price     Amount  `json:"price"`
}

// Cap is the most that a run may spend: the sum of its plan's prices.
func (p *RunPlan) Cap() (total Amount) {
	for _, call := range p.Calls {
		total = total.Add(call.Price)
	}
	return total
}

// ParseGoal reads what the owner wants of a run.
func ParseGoal(text string) (string, error) {
	goal, err := CleanText("the goal", text, MaxGoal)
	if err == nil && goal == "" {
		err = Invalidf("the goal is empty")
	}
	return goal, err
}

// Validate refuses a plan that costs nothing or is beyond the limits.
func (p *RunPlan) Validate() error {
	_, err := ParseGoal(p.Goal)
	switch {
	case len(p.Calls) > MaxRunCalls || encodedSize(p) > MaxTurnBytes:
		return Errorf(LimitExceeded, "a run's plan has at most %d calls and %d KiB", MaxRunCalls, MaxTurnBytes>>10)
	case p.Cap().IsZero():
		return cmp.Or(err, Invalidf("the plan has no paid call"))
	}
	return err
}

// Turn is one reply of a model. All of it is untrusted.
type Turn struct {
	Text  string     `json:"text,omitempty"`
	Calls []ToolCall `json:"calls,omitempty"`
}

// ToolCall is a model's wish to use a tool.
type ToolCall struct {
	ID        string `json:"id"` // the model's own
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Extra     string `json:"extra,omitempty"` // JSON that the endpoint wants back with the call
}

// Validate refuses a turn that is too large to record.
func (t *Turn) Validate() error {
	if len(t.Calls) > MaxRunCalls || encodedSize(t) > MaxTurnBytes {
		return Errorf(LimitExceeded, "a turn of the model has at most %d calls and %d KiB", MaxRunCalls, MaxTurnBytes>>10)
	}
	return nil
}

// RunOperationID names a call by its position, counted from 1, so that making it again pays nothing.
func RunOperationID(turn, call int) string { return fmt.Sprintf("call-%d-%d", turn, call) }

// RunStarted opens a run. It permits nothing: the run's agent needs a mandate like any other.
type RunStarted struct {
	Run  string  `json:"run"`
	Plan RunPlan `json:"plan"`
}

// Type implements Event.
func (*RunStarted) Type() string { return "run.started" }

// TurnRecorded keeps a model's turn, before any of its calls is made.
type TurnRecorded struct {
	Run    string `json:"run"`
	Number int    `json:"number"` // from 1
	Turn   Turn   `json:"turn"`
}

// Type implements Event.
func (*TurnRecorded) Type() string { return "run.turn_recorded" }

// RunEnded closes a run for good.
type RunEnded struct {
	Run    string    `json:"run"`
	Status RunStatus `json:"status"`
	Detail string    `json:"detail,omitempty"`
	Report *Report   `json:"report,omitempty"`
}

// Type implements Event.
func (*RunEnded) Type() string { return "run.ended" }
