package app

import (
	"context"
	"sync/atomic"
)

// keyBackedUp returns a function that answers at once with what the signer said last, and asks it
// again in the background, so that a hung signer holds up no page.
func (a *App) keyBackedUp() func() bool {
	var missing, asking atomic.Bool
	return func() bool {
		if asking.CompareAndSwap(false, true) {
			go func() {
				defer asking.Store(false)
				info, _ := a.signer.Info(context.Background()) // if the signer is down, its folder answers
				missing.Store(!info.Address.IsZero() && !info.BackedUp)
			}()
		}
		return !missing.Load()
	}
}
