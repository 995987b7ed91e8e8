package plans_test

import (
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/plans"
)

func TestWithdrawingEverythingLeavesCoinThatIsNotWorthItsFee(t *testing.T) {
	coin, token := domain.Asset{Network: "n", Symbol: "ETH"}, domain.Asset{Network: "n", Address: domain.Address{1}, Symbol: "USDC"}
	facts := &domain.Facts{BaseFee: domain.NewAmount(1), Trials: []domain.Trial{{Gas: 100}, {Gas: 100}}} // a ceiling of 1000 each
	for balance, moved := range map[uint64]uint64{2000: 0, 2001: 1} {
		sums := []domain.Sum{{Asset: token, Amount: domain.NewAmount(5)}, {Asset: coin, Amount: domain.NewAmount(balance)}}
		steps, err := plans.Steps(domain.Intent{Withdrawal: &domain.Withdrawal{To: domain.Address{2}, Sums: sums, All: true}}, domain.Address{3}, facts)
		if err != nil || len(steps) != 1+int(moved) || moved > 0 && steps[1].Action.Amount.Uint64() != moved {
			t.Errorf("with %d of the coin, the steps are %+v (%v)", balance, steps, err)
		}
	}
}
