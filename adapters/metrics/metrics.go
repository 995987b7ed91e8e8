// Package metrics serves the desk's figures to Prometheus. No label holds an agent, a mandate, an
// address or a URL, so the number of series does not grow with use.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

const maxScrapesAtOnce = 4

// denialReasons are exported from the start, because rate() misses the first step of a series that appears late.
var denialReasons = []domain.Code{
	domain.NoMandate, domain.MandateRevoked, domain.MandateExpired, domain.MandateNotStarted, domain.Frozen,
	domain.ActionNotAllowed, domain.RecipientNotAllowed, domain.PerTransferLimit, domain.TotalLimit, domain.WindowLimit,
	domain.GasBudgetLimit, domain.InsufficientBalance, domain.InsufficientGas, domain.SimulationFailed,
	domain.URLNotAllowed, domain.PriceAboveMax,
}

// Metrics counts what happens in one process. It is safe for concurrent use.
type Metrics struct {
	events, decisions *prometheus.CounterVec
	syncs             prometheus.Histogram
	undelivered       prometheus.Counter

	// Resolved once, so that counting takes no lock.
	byType                    map[string]prometheus.Counter
	allowed, asked, duplicate prometheus.Counter
	denied                    map[domain.Code]prometheus.Counter
}

// New starts every counter at zero.
func New() *Metrics {
	m := &Metrics{
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "mandate_events_total", Help: "Events that this process has journalled.",
		}, []string{"type"}),
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "mandate_decisions_total", Help: "New requests, by what the rules made of them.",
		}, []string{"outcome", "reason"}),
		syncs: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "mandate_journal_sync_seconds", Help: "How long a change waited to be on disk.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10},
		}),
		undelivered: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "mandate_undelivered_purchases_total", Help: "Purchases that were reported as paid but not delivered.",
		}),
		byType: map[string]prometheus.Counter{},
		denied: map[domain.Code]prometheus.Counter{},
	}
	for _, eventType := range domain.EventTypes() {
		m.byType[eventType] = m.events.WithLabelValues(eventType)
	}
	for _, reason := range denialReasons {
		m.denied[reason] = m.decisions.WithLabelValues("denied", string(reason))
	}
	m.allowed = m.decisions.WithLabelValues("allowed", "WITHIN_MANDATE")
	m.asked = m.decisions.WithLabelValues("asked", "NEEDS_APPROVAL")
	m.duplicate = m.decisions.WithLabelValues("asked", "LIKELY_DUPLICATE")
	return m
}

// OnEvent is for projections.Options.
func (m *Metrics) OnEvent(event domain.Event) {
	if counter, known := m.byType[event.Type()]; known {
		counter.Inc()
	}
	if stuck, ok := event.(*domain.StepStuck); ok && stuck.Code == domain.NotDelivered {
		m.undelivered.Inc()
	}
	if request, ok := event.(*domain.OperationRequested); ok && !request.Copied {
		m.counterOf(&request.Decision).Inc()
	}
}

func (m *Metrics) counterOf(decision *domain.Decision) prometheus.Counter {
	switch {
	case len(decision.Violations) > 0:
		reason := decision.Violations[0].Code
		if counter, common := m.denied[reason]; common {
			return counter
		}
		return m.decisions.WithLabelValues("denied", string(reason))
	case len(decision.Duplicates) > 0:
		return m.duplicate
	case decision.Ask != "":
		return m.asked
	}
	return m.allowed
}

// OnSync is for journal.Options.
func (m *Metrics) OnSync(took time.Duration) { m.syncs.Observe(took.Seconds()) }

// Handler serves the counters, and gauges that it reads from the desk at each scrape. It checks no credentials.
func (m *Metrics) Handler(d *desk.Desk, j *journal.Journal) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.events, m.decisions, m.syncs, m.undelivered, gauges{d, j},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapesAtOnce})
}
