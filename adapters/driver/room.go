package driver

import (
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/time/rate"

	"github.com/mandate-desk/mandate/domain"
)

// Room implements desk.Config.Room for a journal in dir: it refuses while the journal has trouble or
// fewer than spare bytes are free. The disk is asked a few times a second at most.
func Room(dir string, trouble func() error, spare uint64) func() error {
	var free atomic.Uint64
	free.Store(spare)
	measure := &rate.Sometimes{Interval: 200 * time.Millisecond}
	return func() error {
		if trouble() != nil {
			return domain.Errorf(domain.LimitExceeded, "the journal's disk is failing or full, so nothing new is taken on: the owner must run `mandate doctor`")
		}
		measure.Do(func() {
			if usage, err := disk.Usage(dir); err == nil {
				free.Store(usage.Free)
			}
		})
		if free.Load() < spare {
			return domain.Errorf(domain.LimitExceeded, "the journal's disk is nearly full, so nothing new is taken on until the owner frees some space")
		}
		return nil
	}
}
