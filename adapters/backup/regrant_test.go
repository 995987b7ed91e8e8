package backup

import (
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/domain"
)

func TestARegrantKeepsWhereAndFromWhomTheAgentMayBuy(t *testing.T) {
	reviewer := domain.Address{19: 1}
	grant := &domain.Grant{
		Agent: "buyer", URLs: []string{"https://api.example.com/a b"}, Payees: "ask",
		Reputation: &domain.Reputation{Reviewers: []domain.Address{reviewer}, MinReviews: 3},
		Allowances: []domain.Allowance{
			{Asset: domain.Asset{Network: "local", Symbol: "USDC", Address: domain.Address{19: 2}}},
			{Asset: domain.Asset{Network: "local", Symbol: "ETH"}},
		},
	}
	all := regrants(grant, 0, func(domain.MeterID) (none domain.Amount) { return none })
	want := "--url 'https://api.example.com/a b' --payees ask --reviewer " + reviewer.String() + " --min-reviews 3 --min-score 0 "
	if !strings.Contains(all[0].Command, want) {
		t.Errorf("%s\nlacks %s", all[0].Command, want)
	}
	if strings.Contains(all[1].Command, "--url") {
		t.Errorf("a coin cannot pay for purchases: %s", all[1].Command)
	}
}
