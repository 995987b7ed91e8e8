package recovery

import (
	"encoding/json"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/mandate-desk/mandate/adapters/devnet"
)

type scenario struct {
	name string
	play func(*world)
}

// runSuite plays every scenario with one desk, one signer and one key, so each also shows that the
// ones before it left nothing jammed. Any of them can be chosen with -run.
func runSuite(t *testing.T, c chain) {
	w := newWorld(t, c, "poll = \"20ms\"\npatience = \"100ms\"")
	play := func(s scenario) {
		if !t.Run(s.name, func(t *testing.T) { w.play(t, s.play) }) {
			t.FailNow() // its leftovers would fail the rest
		}
	}
	play(scenario{"a withdrawal names the missing gas", withdrawalWithoutGas})
	w.must(c.Fund(w.wallet, devnet.Ether(100)))
	// Fees come first: every empty block makes the base fee longer to raise.
	for _, s := range slices.Concat(feeScenarios, sourceScenarios, crashScenarios(), stopScenarios(), assetScenarios, signingScenarios) {
		play(s)
	}
	w.play(t, func(w *world) {
		if len(w.payments) > 0 {
			w.checkBooks()
			w.checkSecrets()
		}
	})
}

func (w *world) play(t *testing.T, scenario func(*world)) {
	suite, first := w.TB, len(w.payments)
	w.TB = t
	w.desk.Lend(t)
	stop := w.poll()
	defer func() {
		stop()
		switch cause := recover().(type) {
		case nil:
		case failure:
			t.Errorf("%v\n%s", cause.error, debug.Stack())
		default:
			panic(cause)
		}
		if t.Failed() {
			w.describe(w.payments[first:])
		}
		w.heal()
		w.TB = suite
	}()
	scenario(w)
}

// describe logs what the desk knows of some payments, as far as it still answers.
func (w *world) describe(payments []*payment) {
	for _, p := range payments {
		review, _ := w.desk.Owner.Review(w.Context(), p.key)
		steps, _ := json.Marshal(review.Steps)
		w.Logf("%s is %s: %s", p.key, review.Status, steps)
		timeline, _ := w.desk.Owner.Timeline(w.Context(), p.key)
		for _, event := range timeline {
			w.Logf("  %s %s %.300s", event.Time, event.Type, event.Data)
		}
	}
}
