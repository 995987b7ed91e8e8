package domain

import (
	"testing"
	"time"
)

func purchaseRef(planHash Hash, seconds uint64) StepRef {
	step := Step{Rail: RailX402, Sender: Address{1}, Action: Action{To: Address{2}, Amount: NewAmount(5)}, Late: []LateInput{{Name: LateLifetime, AtMost: NewAmount(seconds)}}}
	return StepRef{Operation: &Operation{Plan: &Plan{Steps: []Step{step}}, PlanHash: planHash, Steps: make([]Progress, 1)}}
}

func TestAVoucherIsValidFromZeroAndShortLivedWhateverTheSellerAsks(t *testing.T) {
	const now, tenYears = Time(1_800_000_000_500), 315_360_000
	ref := purchaseRef(Hash{1}, tenYears)
	got := ref.Step().Voucher(ref.VoucherValues(now, 7))
	if want := (Voucher{From: Address{1}, To: Address{2}, Value: NewAmount(5), ValidBefore: NewAmount(1_800_000_300), Nonce: ref.VoucherNonce()}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if ref.VoucherValues(now.Add(time.Hour), 9).Voucher != got.Nonce || purchaseRef(Hash{2}, tenYears).VoucherNonce() == got.Nonce {
		t.Error("a nonce must follow from the plan alone")
	}
}

func TestOnlyAPurchasesOwnValuesAreSignedAndOnlyOnce(t *testing.T) {
	const now = Time(1_800_000_000_000)
	ref := purchaseRef(Hash{1}, 60)
	good := ref.VoucherValues(now, 7)
	if err := ref.Check(good, now); err != nil {
		t.Fatal(err)
	}
	for name, change := range map[string]func(*Late){
		"another nonce": func(l *Late) { l.Voucher[0]++ },
		"a longer life": func(l *Late) { l.ValidBefore += 1000 },
		"no life":       func(l *Late) { l.ValidBefore = now },
		"a fraction":    func(l *Late) { l.ValidBefore-- },
		"an amount":     func(l *Late) { l.Amount = NewAmount(6) },
		"a cancel":      func(l *Late) { l.Cancel = true },
	} {
		late := good
		if change(&late); ref.Check(late, now) == nil {
			t.Errorf("%s passes", name)
		}
	}
	if ref.Progress().Attempts = []Attempt{{Late: good}}; ref.Check(good, now) == nil {
		t.Error("a second signature passes")
	}
}
