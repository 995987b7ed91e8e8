package mcpserver_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// BenchmarkPlanToReceipt pays through HTTP with synced commits: a plan that the rules approve, then
// its execution. Clients and desk share the process.
func BenchmarkPlanToReceipt(b *testing.B) {
	atEachWidth(b, func(b *testing.B, clients int) {
		d := desktest.OnDisk(b, func(c *desk.Config) { c.Limits.TransfersPerDay = 1 << 30 })
		token := d.Agent("buyer")
		d.Grant("buyer", desk.AssetTerms{Asset: "MDT", PerTransfer: "1", Total: "1000", AutoApprove: "1"})
		load(b, mcpserver.Handler(d.Desk, "bench"), token, clients, 2, func(client *agent.Client, request desk.TransferRequest) error {
			receipt, err := client.PlanTransfers(b.Context(), request)
			if err == nil {
				receipt, err = client.ExecuteApprovedPlan(b.Context(), request.OperationID, receipt.PlanHash)
			}
			if err == nil && receipt.Status != domain.Completed {
				err = fmt.Errorf("%s: %s", receipt.Status, receipt.Next)
			}
			return err
		})
	})
}

// BenchmarkBareTool is the yardstick: the same call to an mcp-go tool that only syncs its arguments to Pebble.
func BenchmarkBareTool(b *testing.B) {
	atEachWidth(b, func(b *testing.B, clients int) {
		db, err := pebble.Open(b.TempDir(), &pebble.Options{Logger: quietPebble{pebble.DefaultLogger}})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { db.Close() })
		bare := server.NewMCPServer("bare", "bench")
		bare.AddTool(mcp.NewTool("plan_transfers"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			id := call.GetString("operationId", "")
			return mcp.NewToolResultStructuredOnly(map[string]string{"operationId": id}), db.Set([]byte(id), call.Params.RawArguments, pebble.Sync)
		})
		handler := server.NewStreamableHTTPServer(bare, server.WithStateLess(true), server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
		load(b, handler, "none", clients, 1, func(client *agent.Client, request desk.TransferRequest) error {
			_, err := client.PlanTransfers(b.Context(), request)
			return err
		})
	})
}

type quietPebble struct{ pebble.Logger }

func (quietPebble) Infof(string, ...any) {}

func atEachWidth(b *testing.B, run func(b *testing.B, clients int)) {
	for _, clients := range []int{1, 64} {
		b.Run("clients="+strconv.Itoa(clients), func(b *testing.B) { run(b, clients) })
	}
}

func load(b *testing.B, handler http.Handler, token string, clients, callsEach int, pay func(*agent.Client, desk.TransferRequest) error) {
	endpoint := httptest.NewServer(handler)
	defer endpoint.Close()
	var (
		started atomic.Int64
		running sync.WaitGroup
	)
	b.ReportAllocs()
	b.ResetTimer()
	for range clients {
		client := connect(b, endpoint.URL, token)
		running.Go(func() {
			for n := started.Add(1); n <= int64(b.N); n = started.Add(1) {
				request := payment("op-"+strconv.FormatInt(n, 10), "0.000001")
				request.Transfers[0].Reference = request.OperationID
				if err := pay(client, request); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N*callsEach)/b.Elapsed().Seconds(), "calls/s")
}
