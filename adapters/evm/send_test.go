package evm_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/faultproxy"
	"github.com/mandate-desk/mandate/domain"
)

func TestEveryKnownReplyToASendPicksTheRightAction(t *testing.T) {
	f := start(t)
	hash, raw := f.sign(new(f.next(f.step(ether, stranger(), 1))), roomy)
	say := func(text string) faultproxy.Fault { return faultproxy.Error(-32000, text) }
	for want, faults := range map[domain.SendOutcome][]faultproxy.Fault{
		domain.SendAccepted: {
			faultproxy.Swallow(), say("already known"), say("AlreadyKnown"), say("Known transaction"),
			say("ALREADY_EXISTS: already known"), faultproxy.Error(-32003, "transaction already imported"),
		},
		domain.SendUnderpriced: {
			say("replacement transaction underpriced"), say("INTERNAL_ERROR: could not replace existing tx"),
			say("transaction underpriced: tip needed 1, tip permitted 0"), say("transaction gas price below minimum"),
			say("max fee per gas less than block base fee"), faultproxy.Error(-32003, "txpool is full"), say("FeeTooLow, EffectivePriorityFeePerGas too low"),
			faultproxy.Error(-32009, "Gas price below configured minimum gas price"),
		},
		domain.SendDeferred: {
			say("insufficient funds for gas * price + value"), faultproxy.Error(-32004, "Upfront cost exceeds account balance"),
			say("nonce too high"), say("NonceGap, Future nonce"), say("in-flight transaction limit reached for delegated accounts"),
			say("gapped-nonce tx from delegated accounts"), say("delegation nonce gap"),
			say("tx fee (1.20 ether) exceeds the configured cap (1.00 ether)"), say("oversized data"),
		},
		domain.SendInvalid: {
			say("invalid sender"), say("invalid chain id for signer"), say("Wrong chainId"), say("intrinsic gas too low"),
			say("max priority fee per gas higher than max fee per gas"),
		},
		domain.SendUnknown: {
			say("nonce too low: next nonce 5, tx nonce 4"), say("OldNonce"), faultproxy.Error(-32001, "Nonce too low"),
			say("unknown transaction"), say("something new"), faultproxy.Error(-32005, "daily request count exceeded"),
			faultproxy.Down(), faultproxy.BadGateway(), faultproxy.Throttle(0),
		},
	} {
		for _, fault := range faults {
			f.everywhere(send, fault)
			var got domain.Delivery
			if n := f.calls(send, func() { got = f.deliver(hash, raw) }); got.Outcome != want || n > 1 {
				t.Errorf("got %d after %d calls, want %d: %s", got.Outcome, n, want, got.Detail)
			}
			f.heal()
		}
	}
}

func TestOnlyOurOwnHashIsAnAcceptance(t *testing.T) {
	f := start(t)
	for _, result := range []string{"null", `"` + otherHash + `"`, "true"} {
		hash, raw := f.sign(new(f.next(f.step(ether, stranger(), 1))), roomy)
		for _, proxy := range f.proxies {
			say(proxy, send, result)
		}
		if got := f.rail.Send(t.Context(), hash, raw); got.Outcome != domain.SendUnknown {
			t.Errorf("%s: %+v", result, got)
		}
	}
}

func TestGethsOwnRepliesAreUnderstood(t *testing.T) {
	underBothRules(t, func(t *testing.T, f *fixture) {
		f.pay()
		pooled := f.send(f.step(ether, stranger(), 1))
		for name, c := range map[string]struct {
			nonce uint64
			edit  func(*domain.Late)
			want  domain.SendOutcome
		}{
			"the same bytes":    {1, func(*domain.Late) {}, domain.SendAccepted},
			"a used nonce":      {0, func(*domain.Late) {}, domain.SendUnknown},
			"too small a raise": {1, func(l *domain.Late) { l.Gas++ }, domain.SendUnderpriced},
			"too little gas":    {2, func(l *domain.Late) { l.Gas = 1 }, domain.SendInvalid},
			"tip above the cap": {2, func(l *domain.Late) { l.Tip = l.MaxFee.Scale(2, 1) }, domain.SendInvalid},
			"unaffordable":      {2, func(l *domain.Late) { l.MaxFee = domain.NewAmount(1e15) }, domain.SendDeferred},
		} {
			late := roomy
			c.edit(&late)
			hash, raw := f.sign(&domain.Watch{Step: pooled.Step, Nonce: c.nonce}, late)
			if got := f.deliver(hash, raw); got.Outcome != c.want {
				t.Errorf("%s: got %+v, want %d", name, got, c.want)
			}
		}
	})
}

func TestTheMostTellingReplyWinsAndAHangingSourceIsLeftBehind(t *testing.T) {
	f := start(t)
	for _, fault := range []faultproxy.Fault{faultproxy.Error(-32000, "invalid sender"), faultproxy.Hang()} {
		f.proxies[1].InjectNext(1, send, fault)
		hash, raw := f.sign(new(f.next(f.step(ether, stranger(), 1))), roomy)
		// Had Send waited for the hanging source, its request would have timed out "within" the limit.
		if got := f.deliver(hash, raw); got.Outcome != domain.SendAccepted || strings.Contains(got.Detail, "within") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestNothingIsSentToAnotherChain(t *testing.T) {
	f := start(t)
	say(f.proxies[1], "eth_chainId", `"0x1"`)
	f.proxies[0].Inject(send, faultproxy.Down())
	hash, raw := f.sign(new(f.next(f.step(ether, stranger(), 1))), roomy)
	if got := f.rail.Send(t.Context(), hash, raw); f.proxies[1].Count(send) != 0 || !strings.Contains(got.Detail, "serves chain 1") {
		t.Errorf("got %+v", got)
	}
}

func TestSignedBytesThatASourceEchoesAreHidden(t *testing.T) {
	f := start(t)
	hash, raw := f.sign(new(f.next(f.step(ether, stranger(), 1))), roomy)
	tail := raw[len(raw)-12:]
	for echo, piece := range map[string]string{
		fmt.Sprintf("0x%x", raw):               fmt.Sprintf("%x", raw[:12]),
		fmt.Sprintf("%X", raw):                 fmt.Sprintf("%X", raw[:12]),
		fmt.Sprintf("0x02…%x", tail):           fmt.Sprintf("%x", tail),
		base64.StdEncoding.EncodeToString(raw): base64.StdEncoding.EncodeToString(raw[:12]),
	} {
		f.everywhere(send, faultproxy.Error(-32000, "cannot relay "+echo))
		if got := f.rail.Send(t.Context(), hash, raw).Detail; strings.Contains(got, piece) || !strings.Contains(got, "cannot relay") {
			t.Errorf("detail %q", got)
		}
		f.heal()
	}
}
