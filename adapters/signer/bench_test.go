package signer

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

// BenchmarkSign has 64 clients ask for one-step plans that a rule approves, through the socket and
// onto the disk. Clients and signer share the process. The chain is a stand-in, and nothing is sent.
func BenchmarkSign(b *testing.B) {
	network, grant := local(), terms()
	network.Pipeline, network.Poll = 1<<30, time.Hour
	grant.Allowances[0].Total, grant.GasBudgets[0].Limit = amount(1e18), amount(1e18).Mul(amount(1e9))
	f := setUp(b, network)
	f.options.Rail = standIn
	f.start().pair().accepts(f.granted(grant))
	var (
		clients sync.WaitGroup
		next    atomic.Int64
	)
	b.ReportAllocs()
	b.ResetTimer()
	for range 64 {
		clients.Go(func() {
			client := NewClient(f.dir, "")
			defer client.Disconnect()
			request := f.payment(0, 1)
			for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
				request.Plan.Operation = domain.KeyOf("buyer", amount(uint64(i)).String())
				if reply, err := client.Sign(b.Context(), request); len(reply.Signatures) != 1 {
					b.Error(err, reply.Refusals)
					return
				}
			}
		})
	}
	clients.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "signs/s")
}
