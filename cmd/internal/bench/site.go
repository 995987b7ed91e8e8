package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

const (
	buyer    = "buyer"
	supplier = "Supplier" // is paid by nearly every operation
	printer  = "Printer"  // is named only by the oldest

	// Amounts of MDT, of which a new desk has openingUnits millionths.
	byRule       = "0.000001"
	needsOwner   = "0.002"
	overTheLimit = "2"
	openingUnits = 1000e6

	approved  = string(domain.Approved)
	awaiting  = string(domain.AwaitingApproval)
	completed = string(domain.Completed)

	// quotas are the only settings that differ from the defaults.
	quotas = "[limits]\ntransfers_per_day = 100000000\nopen_requests = 100000\n"
)

func termsFor(agent string) desk.Terms {
	return desk.Terms{
		Agent: agent, Expires: "7d",
		To:     []string{supplier + "=0x1111111111111111111111111111111111111111", printer + "=0x2222222222222222222222222222222222222222"},
		Assets: []desk.AssetTerms{{Asset: "MDT", PerTransfer: "1", Total: "1000", Windows: []string{"24h=500"}, AutoApprove: "0.001"}},
	}
}

// payer numbers the payments made at an endpoint.
type payer struct {
	endpoint
	paid int
}

func (p *payer) pay(ctx context.Context, width, count int) (took time.Duration, times []float64, err error) {
	p.paid += count
	return p.drive(ctx, width, p.paid-count, count, (*caller).pay)
}

// site is a desk on a scratch folder, with one agent that has a mandate.
type site struct {
	payer
	run       *run
	name, dir string
	process   *child
	owner     *client.Client

	// What probes use and leave for each other.
	agent   *caller
	history int // payments made before the probes began
	serial  int // of the latest id from newID
	id      string
	cursor  string
	proxy   *proxy
}

// newSite starts a desk whose oldest operations await approval, so that no list is empty.
func (r *run) newSite(ctx context.Context, name string) (*site, error) {
	s := &site{run: r, name: name, dir: r.folder(name)}
	s.planned, s.executed = approved, completed
	if err := errors.Join(os.Mkdir(s.dir, 0o700), os.WriteFile(filepath.Join(s.dir, "mandate.toml"), []byte(quotas), 0o600)); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	credential, err := s.owner.AddAgent(ctx, buyer)
	if err != nil {
		return nil, err
	}
	s.token = credential.Token
	if _, err := s.grant(ctx, buyer); err != nil {
		return nil, err
	}
	_, _, err = s.drive(ctx, 1, 0, desk.DefaultPage, func(c *caller, n int) error {
		return c.plan("waiting-"+strconv.Itoa(n), printer, needsOwner, awaiting)
	})
	return s, err
}

func (s *site) start(ctx context.Context) error {
	s.process = s.run.prepare(ctx, s.name, "serve", "--data", s.dir, "--listen", "127.0.0.1:0")
	if err := s.process.start(); err != nil {
		return err
	}
	return s.process.await(func() (err error) {
		if s.owner, err = client.Connect(s.dir); err == nil {
			s.address = strings.TrimPrefix(s.owner.URL(), "http://")
		}
		return err
	})
}

func (s *site) stop() error {
	s.owner.Close()
	if err := s.process.stop(); err != nil {
		return err
	}
	// A desk that had to be killed leaves its address, which the next start must not be taken to have written.
	if err := os.Remove(filepath.Join(s.dir, "desk.json")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *site) grant(ctx context.Context, agent string) (id string, err error) {
	draft, err := s.owner.ProposeGrant(ctx, termsFor(agent))
	if err != nil {
		return "", err
	}
	outcome, err := s.owner.Apply(ctx, draft.Proposal)
	if err != nil {
		return "", err
	}
	return outcome.Mandate.ID, nil
}

// retire stops the desk, and fails unless its balance is short by exactly the payments that were counted.
func (s *site) retire(ctx context.Context) error {
	wallets, err := s.owner.Wallets(ctx)
	if err != nil {
		return err
	}
	if len(wallets) != 1 || len(wallets[0].Balances) != 1 {
		return fmt.Errorf("%s should hold only MDT, but has %+v", s.name, wallets)
	}
	balance, want := wallets[0].Balances[0].Balance, strconv.FormatFloat((openingUnits-float64(s.paid))/1e6, 'f', -1, 64)
	if balance != want {
		return fmt.Errorf("after %d payments %s should have %s MDT, but has %s", s.paid, s.name, want, balance)
	}
	return s.stop()
}

// newID names an operation that is not a payment, and leaves the name in s.id.
func (s *site) newID() string {
	s.serial++
	s.id = "probe-" + strconv.Itoa(s.serial)
	return s.id
}

// oldID names another payment each time, from all over the history, so that no cache holds them all.
func (s *site) oldID() string {
	const stride = 2_654_435_761 // a prime, and so visits every payment before it repeats one
	s.serial++
	s.id = paymentID(int(int64(s.serial) * stride % int64(s.history)))
	return s.id
}
