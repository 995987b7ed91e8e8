package bench

import (
	"context"
	"errors"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// floorRounds is about the most rounds of a load that are paired with one of the floor.
const floorRounds = 25

// latency has one client pay at a new desk and at the floor in turns. The first round only warms up.
func (r *run) latency(ctx context.Context) error {
	rounds, size := r.scaled(1000, 3, 15), r.scaled(10, 2, 100)
	r.stage("One client", rounds+1)
	s, err := r.newSite(ctx, "desk-latency")
	if err != nil {
		return err
	}
	f, err := r.startFloor(ctx, "floor-latency", s.token)
	if err != nil {
		return err
	}
	for round := range rounds + 1 {
		_, atDesk, err := s.pay(ctx, 1, size)
		if err != nil {
			return err
		}
		_, atFloor, err := f.pay(ctx, 1, size)
		if err != nil {
			return err
		}
		if r.advance(1); round > 0 {
			r.report.Latency.add(median(atDesk), median(atFloor))
		}
	}
	r.report.LatencyRatio = r.report.Latency.Desk / r.report.Latency.Floor
	return errors.Join(s.retire(ctx), f.process.stop())
}

// load makes the long history in rounds. Those that are paired with the floor's are spread over all
// of it, so that the desk's rate includes what its compactions cost as it grows.
func (r *run) load(ctx context.Context, s *site) (err error) {
	size := r.scaled(5, 2, 2000)
	pairEvery := max(1, r.Operations/size/floorRounds)
	r.stage("Paying", r.Operations)
	var f *floor
	if r.wants(FloorRatio) {
		if f, err = r.startFloor(ctx, "floor-load", s.token); err != nil {
			return err
		}
	}
	var total time.Duration
	for round := 0; s.paid < r.Operations; round++ {
		count := min(size, r.Operations-s.paid)
		atDesk, _, err := s.pay(ctx, clients, count)
		if err != nil {
			return err
		}
		if total += atDesk; s.paid == r.Operations {
			if err := r.memory(ctx, s); err != nil {
				return err
			}
		}
		if f != nil && count == size && round%pairEvery == 0 {
			atFloor, _, err := f.pay(ctx, clients, count)
			if err != nil {
				return err
			}
			calls := float64(count * callsPerPayment)
			r.report.Throughput.add(calls/atDesk.Seconds(), calls/atFloor.Seconds())
		}
		r.advance(count)
	}
	s.history, r.report.Load.Pace = s.paid, paceOf(s.paid, total)
	if f == nil {
		return nil
	}
	r.report.FloorRatio = r.report.Throughput.Desk / r.report.Throughput.Floor
	return f.process.stop()
}

func (r *run) memory(ctx context.Context, s *site) error {
	running, err := process.NewProcessWithContext(ctx, int32(s.process.Process.Pid))
	if err != nil {
		return err
	}
	memory, err := running.MemoryInfoWithContext(ctx)
	if err != nil {
		return err
	}
	if r.report.Load.RSSBytes = memory.RSS; r.wants(RSS) {
		r.report.RSS = float64(memory.RSS) / 1e6
	}
	return nil
}
