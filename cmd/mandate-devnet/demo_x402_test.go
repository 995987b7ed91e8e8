package main

import (
	"bytes"
	"regexp"
	"testing"
)

func TestTheX402DemoBuysUntilItsWindowIsFullAndVerifiesOnChain(t *testing.T) {
	putMandateOnThePath(t)
	var out, log bytes.Buffer
	// Faster blocks would run the chain's clock ahead, and so shorten the vouchers' lives.
	if status := run(t.Context(), []string{"demo", "x402", "--exit"}, &out, &log); status != 0 {
		t.Fatalf("status %d\n%s%s", status, &out, &log)
	}
	story := regexp.MustCompile(`(?s)lisbon +bought .*"celsius":18.*oslo +bought .*lisbon +repeated .*nairobi +denied +WINDOW_LIMIT` +
		`(.*Receipt: 0.02 USDC, verified in transaction 0x){2}.*holds 0.04 USDC.* 999.96 USDC left, and 10 ETH`)
	if t.Log(&out); !story.Match(out.Bytes()) {
		t.Error("the story is not whole")
	}
}
