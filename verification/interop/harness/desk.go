package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/mcpserver/agent"
)

// Desk is a `mandate serve` process on its own data folder. It is killed when the test ends.
// Its methods end the test on an error, so only the test's own goroutine may call them.
type Desk struct {
	Dir string
	// URL and Owner change at each Start.
	URL   string
	Owner *client.Client

	tb      testing.TB
	logPath string
	process *exec.Cmd
	exited  chan struct{}
}

// New prepares a desk on an empty folder, in which a test may put mandate.toml before Start.
func New(tb testing.TB) *Desk {
	d := &Desk{Dir: tb.TempDir(), tb: tb, logPath: filepath.Join(tb.TempDir(), "desk.log")}
	tb.Cleanup(func() {
		if d.Kill(); tb.Failed() {
			log := d.Log()
			tb.Logf("the desk's log ends:\n%s", log[max(len(log)-4000, 0):])
		}
	})
	return d
}

// Start runs a desk on a new folder.
func Start(tb testing.TB) *Desk {
	tb.Helper()
	d := New(tb)
	d.Start()
	return d
}

// Start runs the desk on a free port, and returns once it answers.
func (d *Desk) Start() {
	d.tb.Helper()
	log, err := os.OpenFile(d.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	d.must(err)
	defer log.Close()
	process, exited := Command(context.Background(), d.tb, "serve", "--data", d.Dir, "--listen", "127.0.0.1:0"), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	stale := d.announcement()
	d.must(process.Start())
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait() // ProcessState holds the outcome
		close(exited)
	}()
	// A killed desk leaves its announcement behind, and its port may be anyone's by now.
	for deadline := time.After(Patience); d.announcement() == stale || d.announcement() == ""; {
		select {
		case <-exited:
			d.tb.Fatalf("the desk ended at its start: %v", process.ProcessState)
		case <-deadline:
			d.tb.Fatal("the desk did not start in time")
		case <-time.After(5 * time.Millisecond):
		}
	}
	d.Owner, err = client.Connect(d.Dir)
	d.must(err)
	d.tb.Cleanup(d.Owner.Close)
	d.URL = d.Owner.URL()
	_, err = d.Owner.Status(d.tb.Context())
	d.must(err)
}

func (d *Desk) announcement() string {
	text, _ := os.ReadFile(filepath.Join(d.Dir, "desk.json")) // empty until a desk has started
	return string(text)
}

// Kill ends the process as kill -9 does, and waits until it has gone.
func (d *Desk) Kill() {
	if d.process != nil {
		_ = d.process.Process.Kill() // it may have ended already
		<-d.exited
	}
}

// Stop asks the desk to shut down, and fails the test unless it does so cleanly. Windows has no
// such signal, so there it kills.
func (d *Desk) Stop() {
	d.tb.Helper()
	if runtime.GOOS == "windows" {
		d.Kill()
		return
	}
	d.must(d.process.Process.Signal(syscall.SIGTERM))
	select {
	case <-d.exited:
	case <-time.After(Patience):
		d.tb.Fatal("the desk did not stop in time")
	}
	if !d.process.ProcessState.Success() {
		d.tb.Fatalf("the desk stopped with %v", d.process.ProcessState)
	}
}

// Log is everything that the desk has printed, over all its starts.
func (d *Desk) Log() string {
	log, _ := os.ReadFile(d.logPath) // empty before the first start
	return string(log)
}

// Run runs a command on the desk's folder, which must succeed, and returns its standard output.
func (d *Desk) Run(args ...string) string {
	d.tb.Helper()
	result := Run(d.tb, append([]string{"--data", d.Dir}, args...)...)
	if result.Status != 0 {
		d.tb.Fatalf("mandate %s ended with status %d\n%s%s", strings.Join(args, " "), result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// AddAgent adds an agent and returns its token.
func (d *Desk) AddAgent(name string) string {
	d.tb.Helper()
	credential, err := d.Owner.AddAgent(d.tb.Context(), name)
	d.must(err)
	return credential.Token
}

// Connect makes an MCP client with its own connections, for the desk's present URL.
func (d *Desk) Connect(token string) *agent.Client {
	d.tb.Helper()
	c, err := agent.New(d.URL, token)
	d.must(err)
	d.tb.Cleanup(c.Close)
	return c
}

// Grant grants a mandate on the synthetic ledger, and returns its id.
func (d *Desk) Grant(terms desk.Terms) string {
	d.tb.Helper()
	return d.apply(d.Owner.ProposeGrant(d.tb.Context(), terms)).Mandate.ID
}

// Approve approves the plan that a receipt shows, on the synthetic ledger.
func (d *Desk) Approve(receipt desk.Receipt) {
	d.tb.Helper()
	hash, err := domain.ParseHash(receipt.PlanHash)
	d.must(err)
	d.apply(d.Owner.ProposeApproval(d.tb.Context(), desk.Choice{Operation: domain.KeyOf(receipt.Agent, receipt.OperationID), PlanHash: hash}))
}

func (d *Desk) apply(draft desk.Draft, err error) desk.Outcome {
	d.tb.Helper()
	d.must(err)
	outcome, err := d.Owner.Apply(d.tb.Context(), draft.Proposal)
	d.must(err)
	return outcome
}

// Holding reads the desk's balance of the first asset with a symbol.
func (d *Desk) Holding(symbol string) desk.Holding {
	d.tb.Helper()
	wallets, err := d.Owner.Wallets(d.tb.Context())
	d.must(err)
	for _, wallet := range wallets {
		for _, holding := range wallet.Balances {
			if holding.Asset == symbol {
				return holding
			}
		}
	}
	d.tb.Fatalf("no %s in %+v", symbol, wallets)
	return desk.Holding{}
}

func (d *Desk) must(err error) {
	d.tb.Helper()
	if err != nil {
		d.tb.Fatal(err)
	}
}
