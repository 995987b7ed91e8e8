package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// signerTimeout keeps a hung signer from failing the whole scrape.
const signerTimeout = 2 * time.Second

// gauges reads the present state. It never calls a network's sources.
type gauges struct {
	desk    *desk.Desk
	journal *journal.Journal
}

// Describe sends nothing, which Prometheus allows: each gauge is described where it is read.
func (gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (g gauges) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	status := g.desk.Status()
	g.work(s, &status)
	g.authority(s, &status)
	g.budgets(s)
	g.storage(s)
}

func (g gauges) work(s scrape, status *desk.Status) {
	s.gauge("mandate_agents", "Agents that the desk knows.", float64(status.Agents))
	s.gauge("mandate_mandates", "Mandates that have not ended.", float64(status.Mandates))

	operations := prometheus.NewDesc("mandate_open_operations", "Operations that have not ended.", []string{"status"}, nil)
	s.labelled(operations, float64(status.Awaiting), string(domain.AwaitingApproval))
	s.labelled(operations, float64(status.Approved), string(domain.Approved))
	s.labelled(operations, float64(status.Executing), string(domain.Executing))

	steps := prometheus.NewDesc("mandate_open_steps", "Steps that are not final.", []string{"state"}, nil)
	for _, count := range status.Steps {
		s.labelled(steps, float64(count.Steps), string(count.State))
	}

	attention, waited := g.desk.Attention(), time.Duration(0)
	if attention.WaitingSince != 0 {
		waited = max(g.desk.Clock().Sub(attention.WaitingSince), 0)
	}
	s.gauge("mandate_oldest_request_age_seconds", "How long the oldest request has awaited approval; 0 if none does.", waited.Seconds())
	s.gauge("mandate_stuck_steps", "Steps that were reported stuck and are still in no block.", float64(attention.Stuck))
	s.gauge("mandate_contradicted_steps", "Steps, not yet final, on which the sources have contradicted each other.", float64(attention.Contradicted))
}

func (g gauges) authority(s scrape, status *desk.Status) {
	s.flag("mandate_frozen", "1 while the desk is frozen.", status.Frozen)
	s.flag("mandate_build_trusted", "1 if this build may sign.", status.Trusted)
	if !status.Authority.Paired() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), signerTimeout)
	defer cancel()
	signer, err := g.desk.Signer.Status(ctx)
	s.flag("mandate_signer_up", "1 if the signer answers.", err == nil)
	if err == nil {
		s.flag("mandate_signer_same_build", "1 if the signer runs the desk's build.", signer.Build == status.Build)
	}
	s.gauge("mandate_signer_unsent_changes", "Changes of authority that the signer does not have yet.", float64(status.Unsent))
}

func (g gauges) budgets(s scrape) {
	type series struct{ network, asset, rule string }
	highest := map[series]int{}
	for use := range g.desk.BudgetUses("") {
		key := series{use.Asset.Network, use.Asset.Symbol, string(use.Rule)}
		highest[key] = max(highest[key], use.Thousandths())
	}
	used := prometheus.NewDesc("mandate_budget_used_ratio", "The highest share of a limit that any active mandate has spent or holds.",
		[]string{"network", "asset", "rule"}, nil)
	for key, thousandths := range highest {
		s.labelled(used, float64(thousandths)/1000, key.network, key.asset, key.rule)
	}
}

func (g gauges) storage(s scrape) {
	s.gauge("mandate_journal_records", "Records that are on disk.", float64(g.journal.Synced().Seq))
	s.gauge("mandate_journal_disk_bytes", "The journal's size on disk.", float64(g.journal.DiskUsage()))
	s.flag("mandate_journal_trouble", "1 while the journal reports damage or a failed write.", g.journal.Trouble() != nil)
	s.flag("mandate_accepting_requests", "0 while new requests are refused for want of disk space.", g.desk.Room() == nil)
}

type scrape chan<- prometheus.Metric

func (s scrape) labelled(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s scrape) gauge(name, help string, value float64) {
	s.labelled(prometheus.NewDesc(name, help, nil, nil), value)
}

func (s scrape) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}
