package facilitator_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/faultproxy"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

func TestSettling64TimesAtOncePaysOnceAndSucceedsOnce(t *testing.T) {
	s := start(t)
	p := s.pay(s.payer)
	answers := s.finish(s.begin(slices.Repeat([]*payment{p}, 64)...))
	s.restart()
	answers = append(answers, s.settle(p))
	successes := 0
	for _, got := range answers {
		if got.Success {
			successes++
		}
		if !got.Success && got.ErrorReason != used || got.Transaction != answers[0].Transaction || len(got.Transaction) != 66 || got.Network != network {
			t.Fatalf("%+v beside %+v", got, answers[0])
		}
	}
	if got := s.verify(p); successes != 1 || got.InvalidReason != used {
		t.Errorf("%d successes, and then verify says %+v", successes, got)
	}
	twin := s.pay(s.payer, func(twin *payment) { twin.Nonce, twin.ValidAfter = p.Nonce, domain.NewAmount(1) })
	if got := s.settle(twin); got.ErrorReason != used || got.Transaction != "" {
		t.Errorf("another voucher with that nonce: %+v", got)
	}
	s.expect(1, 1)
	s.journal("verify")
}

// awaitPool waits until the gas key has that many transactions mined or ready to be.
func (s *site) awaitPool(transactions uint64) {
	s.t.Helper()
	node, err := ethclient.Dial(s.chain.URLs()[0])
	s.must(err)
	defer node.Close()
	s.until("the transactions to be sent", func() bool {
		next, err := node.PendingNonceAt(s.t.Context(), common.Address(s.GasKey))
		return err == nil && next >= transactions
	})
}

func TestSettlementsOfBothVersionsPipelineWithoutWaitingForABlock(t *testing.T) {
	s := start(t)
	payments := []*payment{s.pay(s.payer, func(p *payment) { p.version, p.network = 1, "base-sepolia" })}
	for range 23 {
		payments = append(payments, s.pay(s.payer))
	}
	done := s.begin(payments...)
	s.awaitPool(16)
	for i, got := range s.finish(done) {
		if !got.Success || got.Network != payments[i].network {
			t.Errorf("%d: %+v", i, got)
		}
	}
	s.expect(24, 24)
}

func TestAPayerCannotBurnGasWithMoreVouchersThanItCanPay(t *testing.T) {
	s := start(t)
	key := s.newPayer(2 * price)
	answers := s.finish(s.begin(s.pay(key), s.pay(key), s.pay(key), s.pay(key), s.pay(key)))
	for _, got := range answers {
		if !got.Success && got.ErrorReason != "invalid_exact_evm_insufficient_balance" {
			t.Errorf("%+v", got)
		}
	}
	s.expect(2, 2)
}

func TestAPendingSettlementIsCollectedOnceByARetry(t *testing.T) {
	s := start(t, `wait = "80s"`, `wait = "2s"`)
	var (
		p     *payment
		first answer
	)
	s.until("a settlement that is signed within the wait", func() bool {
		p = s.pay(s.payer)
		first = (<-s.begin(p))[0]
		return first.Transaction != ""
	})
	if got := s.verify(p); first.Success || first.ErrorReason != pending || got.InvalidReason != used {
		t.Fatalf("settle says %+v, verify %+v", first, got)
	}
	var second answer
	s.until("the confirmation", func() bool { second = s.settle(p); return second.ErrorReason != pending })
	if third := s.settle(p); !second.Success || second.Transaction != first.Transaction || third.ErrorReason != used {
		t.Errorf("%+v, then %+v", second, third)
	}
}

func TestASettlementThatIsNotSignedInTimeIsDroppedAndCanBeTriedAgain(t *testing.T) {
	oneAtATime := []string{`patience = "2s"`, "pipeline = 1"}
	s := start(t, oneAtATime...)
	first, second := s.pay(s.payer), s.pay(s.payer)
	s.begin(first)
	s.awaitPool(1)
	s.restart(append(oneAtATime, `wait = "80s"`, `wait = "200ms"`)...)
	if got := (<-s.begin(second))[0]; got.ErrorReason != "unexpected_settle_error" || !strings.Contains(got.ErrorMessage, "nothing was paid") {
		t.Fatalf("%+v", got)
	}
	s.restart()
	if got := s.settle(first); !got.Success {
		t.Errorf("%+v", got)
	}
	s.expect(1, 1)
	if got := s.settle(second); !got.Success {
		t.Errorf("%+v", got)
	}
	s.expect(2, 2)
}

func TestAKillMidSettlementPaysOnceAndTheRetrySucceeds(t *testing.T) {
	s := start(t)
	for i, c := range []struct {
		name        string
		lost, mined bool
	}{{"signed, but lost on its way", true, false}, {"in the pool", false, false}, {"mined while it is down", false, true}} {
		p, paid, sends := s.pay(s.payer), uint64(i+1), s.sources[0].Count(faultproxy.SendMethod)
		if c.lost {
			for _, source := range s.sources {
				source.Inject(faultproxy.SendMethod, faultproxy.Down())
			}
		}
		done := s.begin(p)
		if s.until("a send", func() bool { return s.sources[0].Count(faultproxy.SendMethod) > sends }); !c.lost {
			s.awaitPool(paid)
		}
		if s.Kill(); (<-done)[0].status != 0 {
			t.Fatalf("%s: it answered before the kill", c.name)
		}
		for _, source := range s.sources {
			source.Heal()
		}
		if c.mined {
			s.expect(paid, paid)
		}
		s.Start()
		if retry, again := s.settle(p), s.settle(p); !retry.Success || again.ErrorReason != used || again.Transaction != retry.Transaction {
			t.Errorf("%s: %+v, then %+v", c.name, retry, again)
		}
		s.expect(paid, paid)
	}
	if granted := strings.Count(s.journal("dump"), `"mandate.granted"`); granted > 2 { // midnight may pass
		t.Errorf("restarts granted %d mandates", granted)
	}
	s.journal("verify")
}

func TestATransactionThatRevertsIsNoSuccess(t *testing.T) {
	s := start(t)
	p := s.pay(s.payer)
	for _, source := range s.sources {
		source.Inject(faultproxy.SendMethod, faultproxy.Down())
	}
	done := s.begin(p)
	s.until("a send", func() bool { return s.sources[0].Count(faultproxy.SendMethod) > 0 })
	s.must(s.chain.Transact(devnet.USDC, p.Call(usdc.Token).Data))
	for _, source := range s.sources {
		source.Heal()
	}
	if got := s.finish(done)[0]; got.Success || got.ErrorReason != "invalid_exact_evm_transaction_failed" || got.Transaction == "" {
		t.Errorf("%+v", got)
	}
	s.expect(1, 1)
}

func TestANewBuildGoesOnSettling(t *testing.T) {
	s := start(t)
	program, err := os.ReadFile(harness.Binary(t))
	s.must(err)
	s.Executable = filepath.Join(t.TempDir(), filepath.Base(harness.Binary(t)))
	s.must(os.WriteFile(s.Executable, append(program, 0), 0o700))
	s.restart()
	if got := s.settle(s.pay(s.payer)); !got.Success {
		t.Errorf("%+v", got)
	}
	s.Stop()
}
