package domain

import "testing"

func TestAFactIsVerifiedOnlyByItsOwnReplyAndWholeNumbers(t *testing.T) {
	replies := map[string]string{"a": "{\"usd\": 2431.17,\n  \"change\": -2.5, \"tiny\": 4e-9, \"text\": \"sold 7,654 units\"}", "b": `{"usd": 1}`}
	for _, c := range []struct {
		statement, receipt, quote string
		verified                  bool
	}{
		{"ETH costs 2431.17 dollars.", "a", `"usd": 2431.17`, true},
		{"ETH costs $2,431.17, down 2.5", " a ", `2431.17, "change": -2.5`, true},
		{"7654 were sold", "a", "7,654", true},
		{"ETH costs 2431.17", "b", `"usd": 2431.17`, false},
		{"ETH costs 2431.17", "c", `"usd": 2431.17`, false},
		{"ETH costs 9999", "a", `"usd": 9999`, false},
		{"ETH costs 9999", "a", `"usd": 2431.17`, false},
		{"ETH is cheap", "a", " ", false},
		{"ETH costs 31.17", "a", "31.17", false},
		{"ETH costs 17", "a", "17", false},
		{"ETH costs 24", "a", `"usd": 24`, false},
		{"ETH costs 2431", "a", `"usd": 2431`, false},
		{"It rose 2.5", "a", "2.5", false},
		{"It is 4", "a", `"tiny": 4`, false},
		{"654 were sold", "a", "654 units", false},
		{"7 were sold", "a", "sold 7", false},
	} {
		claimed := Report{Facts: []Finding{{Statement: c.statement, Receipt: c.receipt, Quote: c.quote, Verified: true}}}
		if got := claimed.Checked(replies).Facts[0]; got.Verified != c.verified || got.Verified != (got.Why == "") {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
}
