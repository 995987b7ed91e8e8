package config_test

import (
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/config"
)

const facilitatorText = `[networks.base]
[facilitator]
payees = ["0x1111111111111111111111111111111111111111", " 0x1111111111111111111111111111111111111111"]
[facilitator.networks.Base]
daily_gas = "0.01"
minimum.usdc = "0.001"
`

func TestAFacilitatorListensOnLoopbackAndServesOnlyWhatIsNamed(t *testing.T) {
	c, err := config.Parse(facilitatorText)
	if err != nil {
		t.Fatal(err)
	}
	if f := c.Facilitator; f.Listen != "127.0.0.1:4328" || len(f.Payees) != 1 || len(f.Minimums) != 1 || f.Minimums[0].Amount.String() != "1000" || f.DailyGas[0].Limit.Format(18) != "0.01" {
		t.Errorf("%+v", f)
	}
}

func TestAFacilitatorThatWouldBeUnboundedOrExposedIsRefused(t *testing.T) {
	for _, c := range []struct{ old, with, cause string }{
		{"payees =", "# ", "facilitator.payees"},
		{"daily_gas =", "# ", "daily_gas"},
		{"minimum.usdc =", "# ", "a minimum for each token"},
		{`"0.001"`, `"0"`, "minimum.USDC"},
		{"usdc", "ETH", "eip712_name"},
		{"networks.Base", "networks.sepolia", "[networks.sepolia]"},
		{"payees =", "listen = \":4328\"\npayees =", "behind_proxy"},
	} {
		if _, err := config.Parse(strings.Replace(facilitatorText, c.old, c.with, 1)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s as %s: %v", c.old, c.with, err)
		}
	}
}
