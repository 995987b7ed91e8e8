//go:build e2e

package x402

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/mandate-desk/mandate/mcpserver/agent"
)

const (
	warmup = 200
	// The stub settles nothing, so every purchase stays open, with its hold, until the benchmark ends.
	quotas = "[limits]\nopen_requests = 100000\n"
)

var timedCalls = flag.Int("calls", 3000, "purchases that each side of the benchmark is timed on")

// BenchmarkPaidReplies times pay_url through MCP, with a desk and a signer that hold budget and sync
// their journals, and then the official client, which does neither, against the same stub seller.
// It makes -calls purchases whatever b.N is, so run it with -benchtime 1x.
func BenchmarkPaidReplies(b *testing.B) {
	calls := *timedCalls
	for _, clients := range []int{1, 64, 256} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			ours, stub := newBuyer(b), serve(b, "stub.js", payee.String())
			startChain(b, ours.signer.Address).configure(b, ours.Dir, "2s", quotas)
			token := ours.open(stub)
			agents := make([]*agent.Client, clients)
			for i := range agents {
				agents[i] = ours.Connect(token)
			}
			buyMany(b, agents, stub, "warmup", warmup)

			started := time.Now()
			buyMany(b, agents, stub, "timed", calls)
			elapsed := time.Since(started)
			expectVouchers(b, stub, warmup+calls)
			ours.Kill()
			ours.signer.Kill()

			key, _ := throwaway(b)
			seconds, _ := errand{Key: key, URL: stub + "/tide", Calls: calls, Clients: clients, Warmup: warmup}.run(b)
			expectVouchers(b, stub, 2*(warmup+calls))
			b.ReportMetric(float64(elapsed.Nanoseconds())/float64(calls), "ns/op")
			b.ReportMetric(float64(calls)/elapsed.Seconds(), "mandate/s")
			b.ReportMetric(float64(calls)/seconds, "official/s")
			b.ReportMetric(seconds/elapsed.Seconds(), "ratio")
		})
	}
}

func buyMany(b *testing.B, agents []*agent.Client, stub, batch string, calls int) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(b.Context())
	for _, client := range agents {
		group.Go(func() error {
			for i := next.Add(1); i <= int64(calls); i = next.Add(1) {
				// The agents share the two cores with what is measured, so they read only what they check.
				receipt, err := client.Call(ctx, "pay_url", fmt.Appendf(nil, `{"operationId":"%s-%d","maxAmount":"0.01","buyAgain":true,"url":"%s/tide"}`, batch, i, stub))
				if err != nil {
					return err
				}
				if gjson.GetBytes(receipt, "response.body").Str != tide || !gjson.GetBytes(receipt, "purchase.delivered").Bool() {
					return fmt.Errorf("no paid reply: %s", receipt)
				}
			}
			return nil
		})
	}
	must(b, group.Wait())
}

func expectVouchers(b *testing.B, stub string, want int) {
	b.Helper()
	response, err := http.Get(stub + "/stats")
	must(b, err)
	defer response.Body.Close()
	var stats struct{ Paid, Sampled, Bad int }
	if must(b, json.NewDecoder(response.Body).Decode(&stats)); stats.Paid != want || stats.Sampled == 0 || stats.Bad > 0 {
		b.Fatalf("the stub has seen %+v, want %d good vouchers", stats, want)
	}
}
