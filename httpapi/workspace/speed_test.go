package workspace_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// store pays operations over two months of the desk's clock, from many callers so that they share syncs.
func store(b *testing.B, d *desktest.Desk, operations int) {
	var (
		next    atomic.Int64
		callers sync.WaitGroup
	)
	for range 128 {
		callers.Go(func() {
			for n := next.Add(1); n <= int64(operations); n = next.Add(1) {
				d.Advance(min(60*24*time.Hour/time.Duration(operations), time.Hour))
				receipt, err := d.PlanTransfers(b.Context(), "buyer", desk.TransferRequest{
					OperationID: fmt.Sprint("paid-", n), ExecuteOnApproval: true,
					Transfers: []desk.TransferLine{{To: "Supplier", Amount: "0.000001", Reference: fmt.Sprint("invoice-", n)}},
				})
				if err != nil || receipt.Status != domain.Completed {
					b.Errorf("operation %d is %s: %v", n, receipt.Status, err)
					return
				}
			}
		})
	}
	if callers.Wait(); b.Failed() {
		b.FailNow()
	}
}

// BenchmarkPages fetches every page over HTTP, with WORKSPACE_OPERATIONS stored and a full inbox.
func BenchmarkPages(b *testing.B) {
	operations, err := strconv.Atoi(cmp.Or(os.Getenv("WORKSPACE_OPERATIONS"), "20000"))
	s := serve(b, desktest.OnDisk(b))
	s.Must(err)
	s.Agent("buyer")
	mandate := s.GrantTerms(desk.Terms{
		Agent: "buyer", To: []string{"Supplier=" + desktest.Supplier, "Printer=" + desktest.Printer}, Expires: "365d",
		Assets: []desk.AssetTerms{{Asset: "MDT", Total: "900", Windows: []string{"24h=500", "month=800"}, AutoApprove: "0.01"}},
	})
	store(b, s.Desk, operations)
	for i := range 25 {
		s.Request("buyer", fmt.Sprint("waiting-", i), "Printer", fmt.Sprint(i+1))
	}
	owner := s.signIn(false)
	draft := func() page {
		return owner.post("/mandates/new", "agent", "buyer", "asset0", "synthetic/MDT", "total0", "100", "expires", "7d", "to", desktest.Supplier)
	}
	owner.fetchEach(b,
		"inbox /", "mandates /mandates?ended=1", "mandate /mandates/"+mandate, "grant /mandates/new", "amend /mandates/"+mandate+"/amend",
		"change "+draft().path, "contacts /contacts", "activity /operations", "activity-oldest /operations?cursor=100",
		"activity-reference /operations?reference=invoice-7", "activity-no-match /operations?to=Supplier&status=awaiting_approval&agent=buyer",
		"operation-paid /operations/buyer/paid-1", "operation-waiting /operations/buyer/waiting-0",
		"export /export", "agents /agents", "wallet /wallet", "keys /keys", "health /health", "no-purchases /purchases", "no-runs /runs",
	)
	b.Run("draft-with-backtest", func(b *testing.B) {
		for b.Loop() {
			draft().expect(b, http.StatusOK, "Backtest")
		}
	})
	b.Run("request-to-page", func(b *testing.B) { benchmarkNews(b, s, owner) })
}

// BenchmarkPurchasePages fetches the pages of purchases and runs, with two pages' worth bought on a devnet.
func BenchmarkPurchasePages(b *testing.B) {
	s := openShop(b)
	for i := range 2 * desk.DefaultPage {
		s.buy("buyer", fmt.Sprint("bought-", i), fmt.Sprint(s.seller.URL, "/v2/", i+1))
	}
	run := s.run("A goal", "An answer")
	s.signIn(false).fetchEach(b, "purchases /purchases", "purchase /operations/buyer/bought-0", "runs /runs", "run /runs/"+run)
}

// fetchEach times pages given as "NAME PATH".
func (v *visitor) fetchEach(b *testing.B, pages ...string) {
	for _, page := range pages {
		name, path, _ := strings.Cut(page, " ")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if status := v.get(path).status; status != http.StatusOK {
					b.Fatalf("%s answered %d", path, status)
				}
			}
		})
	}
}

// benchmarkNews times a request from the agent's call to the inbox that the stream made a page fetch.
// Requests follow each other at once, so each pays the stream's whole pause.
func benchmarkNews(b *testing.B, s *site, owner *visitor) {
	events := owner.listen()
	for events.next(); b.Loop(); {
		id := fmt.Sprint("news-", s.Journal.Synced().Seq)
		s.Request("buyer", id, "Printer", "1")
		events.next()
		owner.get("/").expect(b, http.StatusOK, id)
	}
}
