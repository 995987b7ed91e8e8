package signer

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/domain/plans"
)

const passphrase = "correct horse"

var (
	build    = domain.Keccak([]byte("a test build"))
	supplier = domain.Address{0x11}
	stranger = domain.Address{0x33}
	ether    = domain.Asset{Network: "local", ChainID: 31337, Symbol: "ETH", Decimals: 18}
	usdc     = domain.Asset{Network: "local", ChainID: 31337, Address: domain.Address(devnet.USDC), Symbol: "USDC", Decimals: 6}
	fees     = domain.Late{Gas: 300_000, MaxFee: domain.NewAmount(3e9), Tip: domain.NewAmount(1e9)}

	// chain is shared: every test has a key of its own on it.
	chain = sync.OnceValue(func() *devnet.Devnet { return must(devnet.Start(devnet.Options{})) })
)

func amount(units uint64) domain.Amount { return domain.NewAmount(units) }

func local(rpc ...string) config.Network {
	return config.Network{RPC: rpc, MaxHeadAge: time.Hour, Network: domain.Network{
		Name: "local", ChainID: 31337, Assets: []domain.Asset{ether, usdc},
		Confirmations: 1, Poll: 20 * time.Millisecond, Patience: time.Minute, Pipeline: 1000,
	}}
}

// standInRail stands in for a chain on which nothing is ever mined.
type standInRail struct {
	desk.Rail
	network domain.Network
}

func standIn(network config.Network) desk.Rail { return &standInRail{network: network.Network} }

func (r *standInRail) Network() *domain.Network { return &r.network }

func (r *standInRail) Observe(_ context.Context, _ domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	return &domain.Survey{Head: 1, HeadTime: driver.Now(), Sightings: slices.Repeat([]domain.Sighting{{Reading: domain.Behind}}, len(watches))}, nil
}

// logBuffer may be read while the signer writes.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// fixture is a real signer, and a hand-driven desk that can say anything to it.
type fixture struct {
	testing.TB
	*Client
	dir      string
	options  Options
	log      logBuffer
	stop     func()
	address  domain.Address
	owner    *ownerkey.Key
	greeting desk.Greeting
}

// shortDir is a temporary folder whose path leaves room for a socket's name.
func shortDir(tb testing.TB) string {
	dir := must(os.MkdirTemp("", "signer"))
	tb.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func newOwner(tb testing.TB) *ownerkey.Key {
	return must(ownerkey.Create(filepath.Join(tb.TempDir(), "owner.json"), passphrase, ownerkey.Weak))
}

func setUp(tb testing.TB, networks ...config.Network) *fixture {
	f := &fixture{TB: tb, dir: shortDir(tb), owner: newOwner(tb), stop: func() {}}
	f.options = Options{Build: build, Logger: slog.New(slog.NewTextHandler(&f.log, nil))}
	f.address = must(Init(Setup{Dir: f.dir, Passphrase: passphrase, Owner: f.owner.Address(), Networks: networks, Cost: ownerkey.Weak, Build: build}))
	f.Client = NewClient(f.dir, "")
	f.prompt = time.Minute
	tb.Cleanup(func() { f.stop(); f.Disconnect() })
	return f
}

// onDevnet is a running, paired signer that reads the devnet.
func onDevnet(tb testing.TB) *fixture { return setUp(tb, local(chain().URLs()...)).start().pair() }

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// serve returns once the signer is ready, or with the reason why it is not.
func (f *fixture) serve() error {
	ctx, cancel := context.WithCancel(context.Background())
	ready, done, options := make(chan struct{}), make(chan error, 1), f.options
	options.Ready = func() { close(ready) }
	go func() { done <- Serve(ctx, f.dir, passphrase, options) }()
	select {
	case err := <-done:
		cancel()
		return err
	case <-ready:
		f.stop = sync.OnceFunc(func() { cancel(); f.check(<-done) })
		return nil
	}
}

func (f *fixture) start() *fixture {
	f.Helper()
	f.stop()
	f.check(f.serve())
	return f
}

func (f *fixture) authority() domain.Authority { return must(f.Status(f.Context())).Authority }

func (f *fixture) pair() *fixture {
	if f.greeting.Desk.IsZero() {
		f.greeting.Desk = driver.Random()
	}
	f.greeting.Epoch = f.authority().Epoch
	f.accepts()
	return f
}

func (f *fixture) syncRequest(events ...domain.Event) desk.SyncRequest {
	request := desk.SyncRequest{Greeting: f.greeting}
	for _, event := range events {
		request.Events = append(request.Events, desk.Forwarded{Type: event.Type(), Data: domain.EncodeEvent(event)})
	}
	return request
}

// forward returns what the signer refused of the events.
func (f *fixture) forward(events ...domain.Event) []string {
	f.Helper()
	status, err := f.Sync(f.Context(), f.syncRequest(events...))
	f.check(err)
	return status.Refused
}

func (f *fixture) accepts(events ...domain.Event) {
	f.Helper()
	if refused := f.forward(events...); refused != nil {
		f.Fatal(refused)
	}
}

func inAnHour() domain.Time { return driver.Now().Add(time.Hour) / 1000 * 1000 }

// unsigned is an authorization that lacks only its proofs.
func (f *fixture) unsigned(kind domain.ChangeKind, content domain.Hash) *domain.Authorization {
	return &domain.Authorization{
		Desk: f.greeting.Desk, Epoch: f.greeting.Epoch, Kind: kind, Contents: []domain.Hash{content},
		Build: build, Nonce: driver.Random(), ExpiresAt: inAnHour(),
	}
}

func signedBy(a *domain.Authorization, keys ...*ownerkey.Key) *domain.Authorization {
	for _, key := range keys {
		a.Proofs = append(a.Proofs, must(key.Sign(a)))
	}
	return a
}

func (f *fixture) authorize(kind domain.ChangeKind, content domain.Hash) *domain.Authorization {
	return signedBy(f.unsigned(kind, content), f.owner)
}

// terms allows 60 a transfer and 100 in all to the supplier, and asks above 10.
func terms() domain.Grant {
	return domain.Grant{
		ID: "m1", Version: 1, Agent: "buyer", Actions: []domain.ActionKind{domain.ActionTransfer},
		Allowances: []domain.Allowance{{Asset: usdc, PerTransfer: amount(60), Total: amount(100), AutoApprove: amount(10)}},
		Recipients: []domain.Recipient{{Address: supplier}}, GasBudgets: []domain.GasBudget{{Coin: ether, Limit: amount(1e18)}},
		StartsAt: driver.Now().Add(-time.Hour), ExpiresAt: driver.Now().Add(24 * time.Hour),
	}
}

func (f *fixture) granted(grant domain.Grant) *domain.MandateGranted {
	return &domain.MandateGranted{Grant: grant, Authorization: f.authorize(domain.ChangeGrant, grant.Hash())}
}

func (f *fixture) grant() *fixture {
	f.Helper()
	f.accepts(f.granted(terms()))
	return f
}

// request asks for the first attempt of step 0 of an honestly planned intent.
func (f *fixture) request(key domain.OperationKey, intent domain.Intent) desk.SignRequest {
	facts := &domain.Facts{
		Block: 1, BlockHash: build, HeadTime: driver.Now(), BaseFee: amount(1e9), Tip: amount(1e9), CancelGas: 30_000,
		Balances: []domain.Balance{{Amount: amount(1e18)}, {Token: usdc.Address, Amount: amount(1e9)}},
		Trials:   []domain.Trial{{Gas: 300_000}},
	}
	if intent.Withdrawal != nil {
		facts.Trials = slices.Repeat(facts.Trials, len(intent.Withdrawal.Sums))
	}
	plan := domain.Plan{Desk: f.greeting.Desk, Operation: key, Steps: must(plans.Steps(intent, f.address, facts)), ExpiresAt: inAnHour()}
	if intent.Transfers != nil {
		plan.Mandate, plan.Version = "m1", 1
	}
	return desk.SignRequest{Greeting: f.greeting, ApprovedPlan: desk.ApprovedPlan{Intent: intent, Facts: facts, Plan: plan}, Asks: []desk.Ask{{Late: fees}}}
}

func transfer(asset domain.Asset, to domain.Address, units domain.Amount) domain.Intent {
	return domain.Intent{Transfers: &domain.Transfers{Asset: asset, Lines: []domain.Line{{To: to, Amount: units}}}}
}

// payment is a transfer to the supplier that no owner has approved.
func (f *fixture) payment(id any, units uint64) desk.SignRequest {
	return f.request(domain.KeyOf("buyer", fmt.Sprint(id)), transfer(usdc, supplier, amount(units)))
}

func (f *fixture) approved(request desk.SignRequest) desk.SignRequest {
	request.Authorization = f.authorize(domain.ChangeApprove, request.Plan.Hash())
	return request
}

func (f *fixture) signs(request desk.SignRequest) desk.Signature {
	f.Helper()
	reply, err := f.Sign(f.Context(), request)
	if err != nil || len(reply.Signatures) == 0 {
		f.Fatalf("%s was not signed: %v %+v", request.Plan.Operation, err, reply.Refusals)
	}
	return reply.Signatures[0]
}

// refuses checks that a request gets no signature, and for which reason. It returns the message.
func (f *fixture) refuses(what string, request desk.SignRequest, code domain.Code) string {
	f.Helper()
	reply, err := f.Sign(f.Context(), request)
	if err == nil && len(reply.Refusals) > 0 {
		err = &reply.Refusals[0].Error
	}
	if len(reply.Signatures) > 0 || err == nil {
		f.Errorf("%s: got a signature", what)
		return ""
	}
	f.fails(what, err, code)
	return err.Error()
}

func (f *fixture) fails(what string, err error, code domain.Code) {
	f.Helper()
	if err == nil || domain.AsError(err).Code != code {
		f.Errorf("%s: want %s, got %#v", what, code, err)
	}
}
