package projections

import (
	"crypto/sha256"
	"fmt"
	"iter"

	"github.com/mandate-desk/mandate/domain"
)

func runKey(id string) key { return keyOf(rowRun).text(id) }

func goalKey(goal string) key {
	sum := sha256.Sum256([]byte(domain.FoldText(goal)))
	return keyOf(rowRunOpen).bytes(sum[:])
}

// runRow also holds the key under which an open run is found by its goal.
type runRow struct {
	domain.Run
	Goal []byte
}

func (s *state) runRow(id string) *runRow {
	if row, found := s.batch.Get(runKey(id)); found {
		return decode[runRow](row)
	}
	return nil
}

func (s *state) Run(id string) *domain.Run {
	if row := s.runRow(id); row != nil {
		return &row.Run
	}
	return nil
}

func (s *state) OpenRun(goal string) string {
	id, _ := s.batch.Get(goalKey(goal))
	return string(id)
}

func (s *state) Runs(below uint64) iter.Seq[*domain.Run] {
	return func(yield func(*domain.Run) bool) {
		for _, id := range s.batch.Descend(keyOf(rowRunList), keyOf(rowRunList).below(below)) {
			if !yield(s.Run(string(id))) {
				return
			}
		}
	}
}

func (s *state) foldRunStart(seq uint64, e *domain.RunStarted) error {
	if s.runRow(e.Run) != nil || s.OpenRun(e.Plan.Goal) != "" {
		return fmt.Errorf("run %s, or an open one with its goal, exists already", domain.Quote(e.Run))
	}
	row := runRow{Run: domain.Run{ID: e.Run, Started: seq}, Goal: goalKey(e.Plan.Goal)}
	s.batch.Set(runKey(e.Run), encode(&row))
	s.batch.Set(keyOf(rowRunList).number(seq), []byte(e.Run))
	s.batch.Set(row.Goal, []byte(e.Run))
	return nil
}

func (s *state) foldTurn(seq uint64, e *domain.TurnRecorded) error {
	row := s.runRow(e.Run)
	if row == nil || row.Ended != 0 || e.Number != len(row.Turns)+1 {
		return fmt.Errorf("run %s is not open, or turn %d is not its next", domain.Quote(e.Run), e.Number)
	}
	row.Turns = append(row.Turns, seq)
	s.batch.Set(runKey(e.Run), encode(row))
	return nil
}

func (s *state) foldRunEnd(seq uint64, e *domain.RunEnded) error {
	row := s.runRow(e.Run)
	if row == nil || row.Ended != 0 {
		return fmt.Errorf("run %s is not open", domain.Quote(e.Run))
	}
	s.batch.Delete(row.Goal)
	row.Ended, row.Goal = seq, nil
	s.batch.Set(runKey(e.Run), encode(row))
	return nil
}
