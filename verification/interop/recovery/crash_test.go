package recovery

import (
	"github.com/mandate-desk/mandate/adapters/faultproxy"
	"github.com/mandate-desk/mandate/domain"
)

// crashPoints each bring a payment to a state and hold it there, until release or heal. Only an
// untrusted build holds a step at confirmed, so anotherBuild has the crashes in that state.
var crashPoints = []struct {
	state string
	hold  func(*world) (p *payment, release func())
}{
	// The signer is in the middle of the request. If the desk dies, it signs for nobody.
	{"prepared", func(w *world) (*payment, func()) {
		p := w.approved("USDC", 2)
		holding, release := w.stall(w.ofSigner, "eth_getBlockByNumber")
		w.await("the intent", p.execute().recorded("step.prepared"))
		w.await("the signer to read", holding)
		return p, release
	}},
	// The nodes have the bytes, and the desk has not heard so.
	{"signed", func(w *world) (*payment, func()) {
		holding, release := w.stall(w.ofDesk, faultproxy.SendMethod)
		p := w.approved("USDC", 2).execute()
		w.await("a send", holding)
		return p, release
	}},
	{"broadcast", func(w *world) (*payment, func()) { return w.pay().reach(domain.StepBroadcast), func() {} }},
	{"uncertain", func(w *world) (*payment, func()) {
		w.ofDesk[0].Inject(faultproxy.SendMethod, faultproxy.LoseReply())
		w.ofDesk[1].Inject(faultproxy.SendMethod, faultproxy.Down())
		return w.pay().reach(domain.StepUncertain), func() {}
	}},
	{"verified", func(w *world) (*payment, func()) { return w.pay().verified(), func() {} }},
}

func crashScenarios() (scenarios []scenario) {
	for _, point := range crashPoints {
		crash := func(restart func(*world, func())) func(*world) {
			return func(w *world) {
				p, release := point.hold(w)
				restart(w, func() {
					release()
					w.heal()
					w.mine(1)
				})
				p.execute().paidOnce() // an agent that lost its connection asks again
			}
		}
		scenarios = append(scenarios,
			scenario{"the desk is killed at " + point.state, crash((*world).restartDesk)},
			scenario{"the signer is killed at " + point.state, crash((*world).restartSigner)})
	}
	return scenarios
}
