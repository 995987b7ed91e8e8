package audit_test

import (
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/domain/signing"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
	"github.com/mandate-desk/mandate/verification"
)

var (
	eth      = domain.Asset{Network: "local", ChainID: 31337, Symbol: "ETH", Decimals: 18}
	usdc     = domain.Asset{Network: "local", ChainID: 31337, Symbol: "USDC", Decimals: 6, Address: domain.Address{0xcc}}
	spending = domain.Address{0x55}

	ownerKey, secondKey, thiefKey = keyFrom("owner"), keyFrom("second"), keyFrom("thief")
)

func keyFrom(seed string) *ecdsa.PrivateKey {
	return crypto.ToECDSAUnsafe(crypto.Keccak256([]byte(seed)))
}

func account(key *ecdsa.PrivateKey) domain.OwnerKey {
	return domain.OwnerKey{Kind: domain.KeyAccount, Name: "key", Address: domain.Address(crypto.PubkeyToAddress(key.PublicKey))}
}

func prove(tb testing.TB, a *domain.Authorization, key *ecdsa.PrivateKey) {
	digest, err := verification.Digest(a)
	must(tb, err)
	signature, err := crypto.Sign(digest[:], key)
	must(tb, err)
	a.Proofs = []domain.Proof{{Key: account(key).Address.String(), Signature: signature}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// chain is a stand-in for a network and its spending key. It mines and finalizes what it is sent, at once.
type chain struct {
	mined map[domain.Hash]domain.Transaction
	now   func() domain.Time
}

func (*chain) Network() *domain.Network {
	return &domain.Network{Name: "local", ChainID: 31337, Assets: []domain.Asset{eth, usdc}, Confirmations: 1, Patience: time.Minute, Pipeline: 16}
}

func (c *chain) Read(_ context.Context, q *domain.Question) (*domain.Facts, error) {
	facts := &domain.Facts{
		Block: 1, HeadTime: c.now(), Nonce: uint64(len(c.mined)), BaseFee: domain.NewAmount(1e9), Tip: domain.NewAmount(1e6), CancelGas: 21000,
		Balances: []domain.Balance{{Amount: domain.NewAmount(1e18)}, {Token: usdc.Address, Amount: domain.NewAmount(1000e6)}},
	}
	for range q.Calls {
		facts.Trials = append(facts.Trials, domain.Trial{Gas: 50000})
	}
	return facts, nil
}

func (c *chain) Send(_ context.Context, hash domain.Hash, raw []byte) domain.Delivery {
	c.mined[hash], _, _ = c.Open(raw)
	return domain.Delivery{Outcome: domain.SendAccepted}
}

func (c *chain) Observe(_ context.Context, _ domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	count := uint64(len(c.mined))
	survey := &domain.Survey{Head: count + 1, HeadTime: c.now(), Nonce: count, FinalNonce: &count}
	for _, watch := range watches {
		seen := domain.Sighting{Reading: domain.Agreed}
		for _, attempt := range watch.Attempts {
			if transaction, mined := c.mined[attempt.Hash]; mined {
				seen.Depth, seen.Final = 1, true
				seen.Inclusion = &domain.Inclusion{Hash: attempt.Hash, Block: watch.Nonce + 2, BlockHash: attempt.Hash, Time: c.now(), Fee: domain.NewAmount(5e13)}
				seen.Mined = &domain.Mined{Transaction: transaction, Logs: watch.Step.ExpectedLogs(attempt.Late)}
			}
		}
		survey.Sightings = append(survey.Sightings, seen)
	}
	return survey, nil
}

func (*chain) Sign(transaction domain.Transaction) (domain.Hash, []byte, error) {
	raw, err := json.Marshal(transaction)
	return domain.Keccak(raw), raw, err
}

func (*chain) Open(raw []byte) (transaction domain.Transaction, hash domain.Hash, err error) {
	err = json.Unmarshal(raw, &transaction)
	return transaction, domain.Keccak(raw), err
}

// story is a real desk and a real signer that have been through one of everything.
type story struct {
	*desktest.Desk
	signer *journal.Journal
}

// hostileMemo would clear a terminal and reverse a line.
const hostileMemo = "\x1b[2J \u009b2J \x7f \u202egnp.exe é \"agent\":\"buyer\""

func tell(tb testing.TB) *story {
	ctx, s := context.Background(), &story{}
	network := &chain{mined: map[domain.Hash]domain.Transaction{}, now: func() domain.Time { return s.Clock() }}
	var machine *signing.Machine
	s.Desk = desktest.OnDisk(tb, func(c *desk.Config) {
		var err error
		s.signer, err = journal.Open(tb.TempDir(), journal.Options{FS: vfs.Default, Create: true, Logger: slog.New(slog.DiscardHandler)})
		must(tb, err)
		tb.Cleanup(func() { must(tb, s.signer.Close()) })
		store, err := projections.Open(s.signer, projections.Options{Fatal: func(err error) { panic(err) }})
		must(tb, err)
		books := desk.Books{Store: store, Clock: c.Clock}
		must(tb, signing.Init(books, spending, account(ownerKey), c.Build, driver.Random()))
		machine = signing.Open(signing.Config{Books: books, Key: network, Rails: []desk.Rail{network}, Verifier: c.Verifier, Random: driver.Random, Build: c.Build, Room: c.Room})
		c.Rails, c.Signer = append(c.Rails, network), machine
	})
	signed := func(draft desk.Draft, err error) desk.Outcome {
		must(tb, err)
		prove(tb, draft.Authorization, ownerKey)
		return s.Commit(draft, nil)
	}
	settle := func() {
		for range 3 {
			s.Work(ctx, network)
			machine.Work(ctx, network)
		}
		s.Advance(time.Hour)
	}
	plan := func(agent, id, memo string, amounts ...domain.AmountText) desk.Receipt {
		request := desk.TransferRequest{OperationID: id, Memo: memo}
		for _, amount := range amounts {
			request.Transfers = append(request.Transfers, desk.TransferLine{To: "Supplier", Amount: amount})
		}
		receipt, err := s.PlanTransfers(ctx, agent, request)
		must(tb, err)
		return receipt
	}

	s.Agent("buyer")
	mandate := s.Grant("buyer", desk.AssetTerms{Asset: "MDT", PerTransfer: "60", Total: "100", Windows: []string{"24h=90"}, AutoApprove: "5"})
	s.Pay("buyer", "thirty", "Supplier", "30")
	s.Pay("buyer", "eighty", "Supplier", "80")
	s.Pay("buyer", "two", "Printer", "2")
	s.Request("buyer", "two-again", "Printer", "2")
	s.Advance(time.Hour)
	s.Pay("buyer", "fifty", "Supplier", "50")
	_, err := s.Revoke(ctx, mandate)
	must(tb, err)
	s.Pay("buyer", "late", "Supplier", "1")

	must(tb, s.Forward(ctx))
	s.Agent("payer")
	signed(s.ProposeGrant(desk.Terms{Agent: "payer", To: []string{"Supplier=" + desktest.Supplier}, Expires: "7d",
		Assets: []desk.AssetTerms{{Asset: "USDC", PerTransfer: "60", Total: "100", AutoApprove: "5"}}}))
	s.Run(plan("payer", "small", hostileMemo, "3"))
	settle()
	choice := s.Choice(plan("payer", "large", "", "20", "7", "21"))
	choice.Omit = []int{2}
	s.Run(signed(s.ProposeApproval([]desk.Choice{choice})).Approved[0])
	settle()
	_, err = s.Freeze(ctx)
	must(tb, err)
	signed(s.ProposeUnfreeze())
	signed(s.ProposeOwners(func(o *domain.Owners) error { o.Keys = append(o.Keys, account(secondKey)); return nil }))
	withdrawal, err := s.PlanWithdrawal(ctx, desk.WithdrawalRequest{OperationID: "home", To: desktest.Stranger, Asset: "ETH", Amount: "0.1"})
	must(tb, err)
	signed(s.ProposeApproval([]desk.Choice{s.Choice(withdrawal)}))
	settle()
	plan("payer", "waiting", "", "10")
	return s
}

func (*chain) SignVoucher(voucher domain.Voucher, chainID uint64, token domain.TokenDomain) ([]byte, error) {
	return new(voucher.Digest(chainID, token))[:], nil
}
