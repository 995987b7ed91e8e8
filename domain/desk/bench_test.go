package desk_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// BenchmarkPlanToReceipt is two synced calls: a plan that a rule approves, and its execution.
func BenchmarkPlanToReceipt(b *testing.B) {
	for _, clients := range []int{1, 64} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			d := desktest.OnDisk(b, func(c *desk.Config) { c.Clock, c.Limits.TransfersPerDay = driver.Now, 1<<30 })
			d.Agent(agent)
			d.Grant(agent, desk.AssetTerms{Asset: "MDT", Total: "1000", Windows: []string{"24h=1000"}, AutoApprove: "1"})
			var next atomic.Int64
			var group sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range clients {
				group.Go(func() {
					for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
						id := strconv.FormatInt(i, 10)
						if ended := d.Run(mustPlan(d, id, line("Supplier", "0.000001", id))); ended.Status != domain.Completed {
							b.Error(ended.Next)
						}
					}
				})
			}
			group.Wait()
		})
	}
}
