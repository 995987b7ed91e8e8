package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

var network = &domain.Network{
	Name: token.Network, ChainID: token.ChainID, Assets: []domain.Asset{token, coin},
	Domains:       []domain.TokenDomain{{Token: token.Address, Name: "Token", Version: "1"}},
	Confirmations: 2, Poll: time.Second, Patience: 30 * time.Second, Pipeline: 4,
}

// sources is how a process's two sources are failing it.
type sources struct {
	lag   uint64
	down  bool
	lying bool // one of them invents outcomes
}

// rail reports the chain as two sources show it. After each call, meanwhile lets the world move on,
// so that every answer may be stale when it arrives.
type rail struct {
	w *world
	sources
	meanwhile func()
}

var errUnavailable = domain.Errorf(domain.SourceUnavailable, "a source is down")

func (*rail) Network() *domain.Network { return network }

func (r *rail) agreedHead() *block {
	c := r.w.chain
	return c.blocks[c.head().number-min(r.lag, c.head().number)]
}

func (r *rail) Read(_ context.Context, question *domain.Question) (*domain.Facts, error) {
	defer r.meanwhile()
	if r.down {
		return nil, errUnavailable
	}
	head := r.agreedHead()
	facts := &domain.Facts{
		Block: head.number, BlockHash: head.hash, HeadTime: head.time, Nonce: head.nonce,
		Balances: []domain.Balance{{Token: token.Address, Amount: domain.NewAmount(head.tokens)}, {Amount: domain.NewAmount(head.coins)}},
		BaseFee:  domain.NewAmount(r.w.chain.baseFee), Tip: domain.NewAmount(10), CancelGas: plainGas,
	}
	for range question.Calls {
		trial := domain.Trial{Gas: tokenGas}
		if r.w.chain.paused {
			trial = domain.Trial{Failure: "the token is paused"}
		}
		facts.Trials = append(facts.Trials, trial)
	}
	return facts, nil
}

func (r *rail) Send(_ context.Context, _ domain.Hash, raw []byte) domain.Delivery {
	defer r.meanwhile()
	tx, err := decodeSigned(raw)
	r.w.must(err)
	r.w.model.released(tx)
	c := r.w.chain
	if !slices.ContainsFunc(c.released[tx.Nonce], func(other signed) bool { return other.hash == tx.hash }) {
		c.released[tx.Nonce] = append(c.released[tx.Nonce], tx)
	}
	switch {
	case r.down:
		return domain.Delivery{Detail: "no answer"}
	case r.w.fault(10):
		return domain.Delivery{Outcome: domain.SendAccepted} // and forgotten
	}
	outcome := c.offer(tx)
	if r.w.fault(15) {
		outcome = pick(r.w, domain.SendUnknown, domain.SendInvalid, domain.SendDeferred, domain.SendUnderpriced)
	}
	return domain.Delivery{Outcome: outcome, Detail: "a node's words"}
}

func (r *rail) Observe(_ context.Context, _ domain.Address, watches []domain.Watch) (*domain.Survey, error) {
	defer r.meanwhile()
	if r.down {
		return nil, errUnavailable
	}
	head := r.agreedHead()
	final := r.w.chain.blocks[min(r.w.chain.finalized, head.number)]
	survey := &domain.Survey{Head: head.number, HeadTime: head.time, Nonce: head.nonce, Finalized: final.number, FinalNonce: &final.nonce}
	for _, watch := range watches {
		seen := r.sight(watch, head, final)
		if r.lying {
			seen = r.lie(watch, head)
		}
		survey.Sightings = append(survey.Sightings, seen)
	}
	return survey, nil
}

func (r *rail) sight(watch domain.Watch, head, final *block) domain.Sighting {
	if watch.Inclusion != nil && watch.Inclusion.Block > head.number {
		return domain.Sighting{Reading: domain.Behind}
	}
	if watch.Step.Rail == domain.RailX402 {
		return r.sightVoucher(watch, head, final)
	}
	b, tx := r.w.chain.used(watch.Nonce, head.number)
	switch {
	case tx == nil:
		return domain.Sighting{Reading: domain.Agreed}
	case slices.ContainsFunc(watch.Attempts, func(a domain.Attempt) bool { return a.Hash == tx.hash }):
		return sighting(b, tx, head, b.number <= final.number)
	case b.number <= final.number:
		return domain.Sighting{Reading: domain.Agreed, Conflict: &domain.Conflict{Block: b.number, BlockHash: b.hash}}
	}
	return domain.Sighting{Reading: domain.Agreed}
}

func sighting(b *block, tx *mined, head *block, final bool) domain.Sighting {
	seen := domain.Sighting{
		Reading: domain.Agreed, Depth: head.number - b.number + 1, Final: final, Mined: &domain.Mined{Transaction: tx.Transaction},
		Inclusion: &domain.Inclusion{Hash: tx.hash, Block: b.number, BlockHash: b.hash, Time: b.time, Fee: domain.NewAmount(tx.fee), Reverted: tx.reverted},
	}
	if to, amount := tx.payment(); amount > 0 && !tx.reverted {
		if tx.skimmed {
			amount--
		}
		seen.Mined.Logs = []domain.Log{transferLog(to, amount)}
	}
	return seen
}

func transferLog(to domain.Address, amount uint64) domain.Log {
	return domain.Log{Address: token.Address, Topics: []domain.Hash{domain.TransferTopic, wallet.Word(), to.Word()}, Data: new(domain.NewAmount(amount).Bytes32())[:]}
}

// lie is what one source claims while the other denies it: a final payment, revert or conflict.
func (r *rail) lie(watch domain.Watch, head *block) domain.Sighting {
	attempt := watch.Attempts[0]
	invented := &mined{signed: signed{watch.Step.Transaction(watch.Nonce, attempt.Late), attempt.Hash}, reverted: r.w.rng.IntN(2) == 0}
	seen := sighting(head, invented, head, true)
	if r.w.rng.IntN(3) == 0 {
		seen = domain.Sighting{Conflict: &domain.Conflict{Block: head.number, BlockHash: head.hash}}
	}
	seen.Reading, seen.Detail = domain.Contradictory, "the sources disagree"
	return seen
}
