package projections_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/projections"
)

func busy(t *testing.T) *desktest.Desk {
	d := desktest.New(t)
	d.Agent("buyer")
	d.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "500", Windows: []string{"24h=400"}})
	for i := range 300 { // more records than one batch of a rebuild
		d.Pay("buyer", fmt.Sprint(i), "Supplier", "1")
	}
	d.Approve(d.Request("buyer", "held", "Printer", "7"))
	return d
}

func TestRowsOfAnotherLayoutAreRebuiltFromTheEvents(t *testing.T) {
	d := busy(t)
	before := fmt.Sprint(d.Context("buyer"))
	batch := d.Journal.Begin()
	batch.Set([]byte("v"), []byte("an older layout"))
	batch.Set([]byte("a row that no layout has"), nil)
	batch.Commit().Wait()
	d.Restart()
	if after := fmt.Sprint(d.Context("buyer")); after != before || d.Projections.Balance(desktest.MDT.Address).Format(6) != "700" {
		t.Errorf("before the rebuild:\n%s\nafter it:\n%s", before, after)
	}
	d.CheckReplay()
}

func TestAnEventThatContradictsTheStateIsFatalAndIsNotKept(t *testing.T) {
	d := busy(t)
	var fatal error
	store, err := projections.Open(d.Journal, projections.Options{Fatal: func(err error) { fatal = err }})
	d.Must(err)
	head := d.Journal.Synced()
	defer func() {
		if recover() == nil || fatal == nil || !strings.Contains(fatal.Error(), "cannot start") || d.Journal.Synced() != head {
			t.Errorf("Fatal was told %v, and the head moved from %v to %v", fatal, head, d.Journal.Synced())
		}
	}()
	_ = store.Update(true, func(tx desk.Tx) error {
		tx.Emit(d.Clock(), domain.ActorDesk, &domain.OperationStarted{About: domain.About{Operation: "buyer/0"}})
		return errors.New("a paid operation started again")
	})
}

func TestAFreezeGetsThroughWhileAgentsLoop(t *testing.T) {
	d := busy(t)
	var (
		agents  sync.WaitGroup
		looping = make(chan struct{}, 64)
		denied  atomic.Int64
	)
	for a := range cap(looping) {
		agents.Go(func() {
			for i := 0; ; i++ {
				r := d.Request("buyer", fmt.Sprint("loop-", a, "-", i), "Supplier", "1")
				if r.Status == domain.Denied && *r.Reason == domain.Frozen {
					denied.Add(1)
					return
				}
				if _, err := d.Cancel("buyer", d.Choice(r).Operation); err != nil {
					t.Error(err)
				}
				if i == 0 {
					looping <- struct{}{}
				}
			}
		})
	}
	for range cap(looping) {
		<-looping
	}
	_, err := d.Freeze(t.Context())
	d.Must(err)
	if agents.Wait(); denied.Load() != 64 {
		t.Errorf("%d of 64 agents met the freeze", denied.Load())
	}
	d.CheckReplay()
}
