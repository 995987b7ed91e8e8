package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/adapters/signer"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/domain/plans"
)

// SignerCommand is the subcommand of `mandate bench` that must call ServeSigner.
const SignerCommand = "stand-in-signer"

const standInName = "stand-in"

var (
	coin  = domain.Asset{Network: standInName, ChainID: 31337, Symbol: "ETH", Decimals: 18}
	token = domain.Asset{Network: standInName, ChainID: 31337, Address: domain.Address{0xaa}, Symbol: "USDC", Decimals: 6}
	payee = domain.Address{0x11}
	// standInNetwork lifts the nonce window, since nothing is ever mined on it.
	standInNetwork = domain.Network{
		Name: standInName, ChainID: 31337, Assets: []domain.Asset{coin, token}, Confirmations: 1, Poll: time.Hour, Patience: time.Hour, Pipeline: 1 << 30,
	}
)

// standInRail stands in for a chain. It supplies a head, and has nowhere to send to.
type standInRail struct{ desk.Rail }

func (standInRail) Network() *domain.Network { return &standInNetwork }

func (standInRail) Observe(_ context.Context, _ domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	return &domain.Survey{Head: 1, HeadTime: driver.Now(), Sightings: slices.Repeat([]domain.Sighting{{Reading: domain.Behind}}, len(watches))}, nil
}

// ServeSigner runs the real signer on the stand-in rail until ctx ends. It serves only a key that it
// has just made, under a passphrase that nobody learns, so no funded key can be run this way.
func ServeSigner(ctx context.Context, dir, socket string, owner domain.Address) error {
	setup := signer.Setup{
		Dir: dir, Passphrase: rand.Text(), Owner: owner, Cost: ownerkey.Weak,
		Networks: []config.Network{{Network: standInNetwork, MaxHeadAge: time.Hour}},
	}
	if _, err := signer.Init(setup); err != nil {
		return err
	}
	return signer.Serve(ctx, dir, setup.Passphrase, signer.Options{Socket: socket, Rail: func(config.Network) desk.Rail { return standInRail{} }})
}

// signing has the clients use up a cap one unit at a time, and then checks that the cap holds.
func (r *run) signing(ctx context.Context) error {
	const rounds = 5
	size := r.scaled(20, 2, 5000)
	total := rounds * size
	r.stage("Signing", total)
	owner, err := ownerkey.Create(r.folder("owner.json"), rand.Text(), ownerkey.Weak)
	if err != nil {
		return err
	}
	short, err := os.MkdirTemp("", "mandate") // a socket's path has room for only about 100 bytes
	if err != nil {
		return err
	}
	defer os.RemoveAll(short)
	dir, socket := r.folder("signer"), filepath.Join(short, "s")
	process := r.prepare(ctx, "signer", "bench", SignerCommand, dir, socket, owner.Address().String(), "--data", dir)
	if err := process.start(); err != nil {
		return err
	}
	callers := make([]*signer.Client, clients)
	var status desk.SignerStatus
	for i := range callers {
		callers[i] = signer.NewClient(dir, socket)
		defer callers[i].Disconnect()
		if err := process.await(func() (err error) { status, err = callers[i].Status(ctx); return err }); err != nil {
			return err
		}
	}
	grant, request, err := signingCase(owner, status.Authority, uint64(total))
	if err != nil {
		return err
	}
	if err := process.await(func() (err error) { status, err = callers[0].Sync(ctx, grant); return err }); err != nil {
		return err
	} else if status.Refused != nil {
		return fmt.Errorf("the signer refused the grant: %v", status.Refused)
	}
	sign := func(c *signer.Client, n int) (desk.SignReply, error) {
		numbered := request
		numbered.Plan.Operation = domain.KeyOf(buyer, paymentID(n))
		return c.Sign(ctx, numbered)
	}
	nonceUsed := make([]atomic.Bool, total)
	r.report.Signing = Signing{Signatures: total, Rail: "a stand-in that only supplies a head; nothing is sent"}
	for round := range rounds {
		took, err := share(ctx, callers, round*size, size, func(c *signer.Client, n int) error {
			reply, err := sign(c, n)
			if err != nil {
				return err
			}
			if len(reply.Signatures) != 1 || len(reply.Signatures[0].Raw) == 0 {
				return fmt.Errorf("plan %d was not signed: %+v", n, reply.Refusals)
			}
			if nonce := reply.Signatures[0].Nonce; nonce >= uint64(total) || nonceUsed[nonce].Swap(true) {
				return fmt.Errorf("plan %d got nonce %d, which was used or leaves a gap", n, nonce)
			}
			return nil
		})
		if err != nil {
			return err
		}
		r.report.Signing.Rounds = append(r.report.Signing.Rounds, float64(size)/took.Seconds())
		r.advance(size)
	}
	r.report.SignsPerSecond = median(r.report.Signing.Rounds)
	return errors.Join(refusedAtCap(sign(callers[0], total)), process.stop())
}

func refusedAtCap(reply desk.SignReply, err error) error {
	if err == nil && len(reply.Refusals) > 0 {
		err = &reply.Refusals[0].Error
	}
	if len(reply.Signatures) > 0 || err == nil {
		return errors.New("the signer did not refuse a plan beyond its cap")
	}
	if domain.AsError(err).Code != domain.TotalLimit {
		return fmt.Errorf("a plan beyond the cap failed for another reason: %w", err)
	}
	return nil
}

// signingCase makes a signed grant with a cap, and a request for one unit that its rule approves.
func signingCase(owner *ownerkey.Key, authority domain.Authority, limit uint64) (sync desk.SyncRequest, sign desk.SignRequest, err error) {
	build, err := driver.Build()
	if err != nil {
		return sync, sign, err
	}
	now, units := driver.Now(), domain.NewAmount
	greeting, inAnHour := desk.Greeting{Desk: driver.Random(), Epoch: authority.Epoch}, now.Add(time.Hour)/1000*1000
	grant := domain.Grant{
		ID: "m1", Version: 1, Agent: buyer, Actions: []domain.ActionKind{domain.ActionTransfer},
		Allowances: []domain.Allowance{{Asset: token, PerTransfer: units(1), Total: units(limit), AutoApprove: units(1)}},
		Recipients: []domain.Recipient{{Address: payee}}, GasBudgets: []domain.GasBudget{{Coin: coin, Limit: units(1e18).Mul(units(1e6))}},
		StartsAt: now.Add(-time.Hour), ExpiresAt: now.Add(24 * time.Hour),
	}
	consent := &domain.Authorization{
		Desk: greeting.Desk, Epoch: greeting.Epoch, Kind: domain.ChangeGrant, Contents: []domain.Hash{grant.Hash()},
		Build: build, Nonce: driver.Random(), ExpiresAt: inAnHour,
	}
	proof, err := owner.Sign(consent)
	if err != nil {
		return sync, sign, err
	}
	consent.Proofs = append(consent.Proofs, proof)
	granted := &domain.MandateGranted{Grant: grant, Authorization: consent}
	sync = desk.SyncRequest{Greeting: greeting, Events: []desk.Forwarded{{Type: granted.Type(), Data: domain.EncodeEvent(granted)}}}

	intent := domain.Intent{Transfers: &domain.Transfers{Asset: token, Lines: []domain.Line{{To: payee, Amount: units(1)}}}}
	facts := &domain.Facts{
		Block: 1, BlockHash: driver.Random(), HeadTime: now, BaseFee: units(1e9), Tip: units(1e9), CancelGas: 30_000,
		Balances: []domain.Balance{{Amount: units(1e18)}, {Token: token.Address, Amount: units(1e9)}}, Trials: []domain.Trial{{Gas: 300_000}},
	}
	steps, err := plans.Steps(intent, authority.Signer, facts)
	plan := domain.Plan{Desk: greeting.Desk, Mandate: grant.ID, Version: grant.Version, Steps: steps, ExpiresAt: inAnHour}
	return sync, desk.SignRequest{
		Greeting: greeting, ApprovedPlan: desk.ApprovedPlan{Intent: intent, Facts: facts, Plan: plan},
		Asks: []desk.Ask{{Late: domain.Late{Gas: 300_000, MaxFee: units(3e9), Tip: units(1e9)}}},
	}, err
}
