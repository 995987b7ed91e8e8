package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/metrics"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/projections"
)

// watched is a desk whose store reports to the metrics.
type watched struct {
	*desktest.Desk
	metrics *metrics.Metrics
	handler http.Handler
}

func watch(tb testing.TB) *watched {
	w := &watched{Desk: desktest.New(tb), metrics: metrics.New()}
	store, err := projections.Open(w.Journal, projections.Options{OnEvent: w.metrics.OnEvent, Fatal: func(err error) { panic(err) }})
	w.Must(err)
	w.Store = store
	w.handler = w.metrics.Handler(w.Desk.Desk, w.Journal)
	return w
}

func (w *watched) scrape() string {
	reply := httptest.NewRecorder()
	w.handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

func (w *watched) expect(t *testing.T, lines ...string) {
	t.Helper()
	text := w.scrape()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			name := line[:strings.IndexAny(line, "{ ")]
			t.Errorf("want %s, got %q", line, regexp.MustCompile(`(?m)^`+name+`.*`).FindAllString(text, -1))
		}
	}
}

// standInSigner answers status calls only.
type standInSigner struct {
	desk.Signer
	build domain.Hash
	err   error
}

func (s standInSigner) Status(context.Context) (desk.SignerStatus, error) {
	return desk.SignerStatus{Build: s.build}, s.err
}

func (w *watched) pair(trusted domain.Hash) {
	w.Do(domain.ActorDesk, func(t *desk.Txn) {
		t.Note(&domain.SignerPaired{Authority: domain.Authority{Desk: t.Authority().Desk, Epoch: domain.Hash{1}, Builds: []domain.Hash{trusted}}})
	})
	w.Signer = standInSigner{build: w.Build}
}

func TestAScrapeShowsDecisionsOpenWorkAndBudgets(t *testing.T) {
	w := watch(t)
	w.Agent("buyer")
	w.Agent("idle")
	w.Grant("buyer", desk.AssetTerms{Asset: "MDT", PerTransfer: "60", Total: "100", Windows: []string{"24h=80"}, AutoApprove: "30"})
	w.Grant("idle", desk.AssetTerms{Asset: "MDT", Total: "5"})
	w.Pay("buyer", "small", "Supplier", "30")
	w.Request("buyer", "again", "Supplier", "30")
	w.Request("buyer", "large", "Supplier", "70")
	w.Approve(w.Request("buyer", "held", "Printer", "40"))
	w.metrics.OnSync(3 * time.Millisecond)
	w.Advance(90 * time.Second)
	w.expect(t,
		`mandate_decisions_total{outcome="allowed",reason="WITHIN_MANDATE"} 1`,
		`mandate_decisions_total{outcome="asked",reason="LIKELY_DUPLICATE"} 1`,
		`mandate_decisions_total{outcome="asked",reason="NEEDS_APPROVAL"} 1`,
		`mandate_decisions_total{outcome="denied",reason="PER_TRANSFER_LIMIT"} 1`,
		`mandate_decisions_total{outcome="denied",reason="FROZEN"} 0`,
		`mandate_events_total{type="step.verified"} 1`,
		`mandate_open_operations{status="awaiting_approval"} 1`,
		`mandate_open_operations{status="approved"} 1`,
		`mandate_open_steps{state="pending"} 2`,
		`mandate_oldest_request_age_seconds 90`,
		`mandate_budget_used_ratio{asset="MDT",network="synthetic",rule="TOTAL_LIMIT"} 0.7`,
		`mandate_budget_used_ratio{asset="MDT",network="synthetic",rule="WINDOW_LIMIT"} 0.875`,
		`mandate_journal_sync_seconds_bucket{le="0.0025"} 0`,
		`mandate_journal_sync_seconds_bucket{le="0.005"} 1`,
		`mandate_frozen 0`, `mandate_accepting_requests 1`, `mandate_journal_trouble 0`,
	)
	if text := w.scrape(); strings.Contains(text, "buyer") || strings.Contains(text, "mandate_signer_") {
		t.Errorf("an agent's name, or a signer that does not exist, is in:\n%s", text)
	}
}

func TestTroubleShowsUntilItEnds(t *testing.T) {
	w := watch(t)
	w.Agent("buyer")
	w.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "100"})
	w.Approve(w.Request("buyer", "one", "Supplier", "1"))
	step := domain.StepID{Operation: "buyer/one"}
	w.Do(domain.ActorDesk, func(t *desk.Txn) {
		t.Note(&domain.OperationStarted{About: domain.About{Operation: step.Operation}}, &domain.StepStuck{StepID: step, Code: domain.SourcesContradict})
	})
	w.expect(t, "mandate_stuck_steps 1", "mandate_contradicted_steps 1")

	_, err := w.Cancel(domain.Owner, step.Operation)
	w.Must(err)
	_, err = w.Freeze(t.Context())
	w.Must(err)
	w.Room = func() error { return errors.New("full") }
	w.expect(t, "mandate_stuck_steps 0", "mandate_contradicted_steps 0", "mandate_frozen 1", "mandate_accepting_requests 0")
}

func TestSignerAndBuildAreReported(t *testing.T) {
	w := watch(t)
	w.pair(w.Build)
	w.expect(t, "mandate_signer_up 1", "mandate_signer_same_build 1", "mandate_build_trusted 1", "mandate_signer_unsent_changes 0")
	w.pair(domain.Hash{2})
	w.Signer = standInSigner{build: domain.Hash{2}}
	w.expect(t, "mandate_signer_same_build 0", "mandate_build_trusted 0")
	w.Signer = standInSigner{err: errors.New("locked")}
	w.Do(domain.Owner, func(t *desk.Txn) { t.Record(&domain.DeskFrozen{Freeze: domain.Hash{3}}) })
	w.expect(t, "mandate_signer_up 0", "mandate_signer_unsent_changes 1")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const manual = "../../docs/monitoring.md"

func TestDashboardAlertsAndManualNameOnlyWhatExists(t *testing.T) {
	w := watch(t)
	w.Agent("buyer")
	w.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "100"})
	w.pair(w.Build)
	served := w.scrape()
	for _, path := range []string{"dashboard.json", "alerts.yml", manual} {
		text := strings.ReplaceAll(read(t, path), `\"`, `"`)
		names := regexp.MustCompile(`\b(?:mandate|go)_[a-z_]+`).FindAllString(text, -1)
		if len(names) < 10 {
			t.Errorf("%s names only %v", path, names)
		}
		for _, name := range names {
			if !regexp.MustCompile(`(?m)^` + name + `(_count)?[{ ]`).MatchString(served) {
				t.Errorf("%s names %s, which is not served", path, name)
			}
		}
		for _, label := range regexp.MustCompile(`\b(?:type|outcome|status|state|rule)="[^"]+"`).FindAllString(text, -1) {
			if !strings.Contains(served, label) {
				t.Errorf("%s selects %s, which is not served", path, label)
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (mandate_\w+)`).FindAllStringSubmatch(served, -1) {
		if !strings.Contains(read(t, manual), "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
}

func TestEveryAlertHasARunbookAndARuleTest(t *testing.T) {
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "alerts.yml"), -1)
	if len(alerts) == 0 {
		t.Fatal("there are no alerts")
	}
	for _, alert := range alerts {
		if !strings.Contains(read(t, manual), "### "+alert[1]) || !strings.Contains(read(t, "alerts_test.yml"), "alertname: "+alert[1]) {
			t.Errorf("%s lacks its runbook or its test", alert[1])
		}
	}
}

func BenchmarkOnEvent(b *testing.B) {
	m, event := metrics.New(), &domain.OperationRequested{}
	b.ReportAllocs()
	for b.Loop() {
		m.OnEvent(event)
	}
}

// timedStore finds the longest update.
type timedStore struct {
	desk.Store
	longest time.Duration
}

func (s *timedStore) Update(urgent bool, fn func(desk.Tx) error) error {
	return s.Store.Update(urgent, func(tx desk.Tx) error {
		defer func(began time.Time) { s.longest = max(s.longest, time.Since(began)) }(time.Now())
		return fn(tx)
	})
}

func BenchmarkScrapeOf10000Mandates(b *testing.B) {
	w := watch(b)
	for i := range 10_000 {
		agent := fmt.Sprint("agent", i/10)
		if i%10 == 0 {
			w.Agent(agent)
		}
		w.Grant(agent, desk.AssetTerms{Asset: "MDT", Total: "100", Windows: []string{"24h=50"}})
	}
	store := &timedStore{Store: w.Store}
	w.Store = store
	for b.Loop() {
		w.scrape()
	}
	b.ReportMetric(store.longest.Seconds()*1000, "longest-lock-ms")
}
