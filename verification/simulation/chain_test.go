package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

const (
	finalityDepth = 4
	calmBaseFee   = 100
	tokenGas      = 50_000
	plainGas      = 21_000
)

var (
	wallet = domain.Address{0xaa}
	token  = domain.Asset{Network: "model", ChainID: 9, Address: domain.Address{0x70}, Symbol: "TOK"}
	coin   = domain.Asset{Network: "model", ChainID: 9, Symbol: "ETH", Decimals: 18}
)

// signed is a transaction of the wallet. Its signed bytes are, as a stand-in, its JSON.
type signed struct {
	domain.Transaction
	hash domain.Hash
}

func decodeSigned(raw []byte) (signed, error) {
	tx := signed{hash: domain.Keccak(raw)}
	return tx, json.Unmarshal(raw, &tx.Transaction)
}

// payment reads a token transfer. The amount is zero for anything else.
func (tx signed) payment() (to domain.Address, amount uint64) {
	if tx.To != token.Address || len(tx.Data) != 68 {
		return to, 0
	}
	return domain.Address(tx.Data[16:36]), domain.AmountFromBytes(tx.Data[36:]).Uint64()
}

type mined struct {
	signed
	fee      uint64
	reverted bool
	skimmed  bool // the token logged less than was sent
}

// block holds the state after its transactions.
type block struct {
	number        uint64
	hash          domain.Hash
	time          domain.Time
	mined         []mined
	vouchers      []domain.Voucher
	nonce         uint64
	tokens, coins uint64
}

// chain is a network with one account of interest.
type chain struct {
	blocks    []*block
	finalized uint64
	pool      map[uint64]signed   // by nonce
	released  map[uint64][]signed // all bytes that ever left the desk, by nonce: any of them can still be mined
	presented []domain.Voucher    // by sellers, for the next block
	baseFee   uint64
	forks     int

	stalled, paused, skimming bool
}

func newChain(now domain.Time) *chain {
	return &chain{blocks: []*block{{time: now, tokens: 1 << 40, coins: 1 << 50}}, pool: map[uint64]signed{}, released: map[uint64][]signed{}, baseFee: calmBaseFee}
}

func (c *chain) head() *block { return c.blocks[len(c.blocks)-1] }

// offer is a node's answer to signed bytes.
func (c *chain) offer(tx signed) domain.SendOutcome {
	held, taken := c.pool[tx.Nonce]
	switch {
	case tx.Nonce < c.head().nonce:
		return domain.SendUnknown
	case taken && held.hash == tx.hash:
		return domain.SendAccepted
	case taken && (held.MaxFee.Scale(11, 10).Greater(tx.MaxFee) || held.Tip.Scale(11, 10).Greater(tx.Tip)):
		return domain.SendUnderpriced
	}
	c.pool[tx.Nonce] = tx
	return domain.SendAccepted
}

// mine adds a block of the transactions that pick offers for each next nonce.
func (c *chain) mine(now domain.Time, pick func(nonce uint64) (signed, bool)) {
	next := *c.head()
	next.number, next.time, next.mined, next.vouchers = next.number+1, max(now, next.time+1), nil, nil
	next.hash = domain.Keccak(fmt.Append(nil, next.number, " on fork ", c.forks))
	for {
		tx, found := pick(next.nonce)
		if !found || tx.MaxFee.Uint64() < c.baseFee {
			break
		}
		gas := uint64(plainGas)
		_, amount := tx.payment()
		if amount > 0 {
			gas = tokenGas
		}
		done := mined{signed: tx, fee: gas * min(tx.MaxFee.Uint64(), c.baseFee+tx.Tip.Uint64()), reverted: amount > 0 && c.paused, skimmed: c.skimming}
		if next.coins -= done.fee; !done.reverted {
			next.tokens -= amount
		}
		delete(c.pool, next.nonce)
		next.mined, next.nonce = append(next.mined, done), next.nonce+1
	}
	for _, v := range c.presented {
		if c.collected(v, c.head().number) == nil && !slices.Contains(next.vouchers, v) && !expired(v, &next) && !c.paused {
			next.vouchers, next.tokens = append(next.vouchers, v), next.tokens-v.Value.Uint64()
		}
	}
	c.presented = nil
	if c.blocks = append(c.blocks, &next); !c.stalled && next.number > finalityDepth {
		c.finalized = next.number - finalityDepth
	}
}

func (c *chain) fromPool(nonce uint64) (signed, bool) {
	tx, found := c.pool[nonce]
	return tx, found
}

// unwind drops up to depth recent blocks that are not final, and returns how many.
func (c *chain) unwind(depth int, now domain.Time, repool bool) (dropped int) {
	for c.forks++; dropped < depth && c.head().number > c.finalized && now.Sub(c.head().time) < 5*time.Minute; dropped++ {
		for _, tx := range c.head().mined {
			if repool {
				c.pool[tx.Nonce] = tx.signed
			}
		}
		c.blocks = c.blocks[:len(c.blocks)-1]
	}
	return dropped
}

// used finds what took a nonce, up to a height.
func (c *chain) used(nonce, upTo uint64) (*block, *mined) {
	for _, b := range c.blocks[:upTo+1] {
		if i := slices.IndexFunc(b.mined, func(tx mined) bool { return tx.Nonce == nonce }); i >= 0 {
			return b, &b.mined[i]
		}
	}
	return nil, nil
}

// collected finds the block in which a voucher's nonce was used, up to a height.
func (c *chain) collected(v domain.Voucher, upTo uint64) *block {
	for _, b := range c.blocks[:upTo+1] {
		if slices.ContainsFunc(b.vouchers, func(other domain.Voucher) bool { return other.Nonce == v.Nonce }) {
			return b
		}
	}
	return nil
}

func expired(v domain.Voucher, b *block) bool { return uint64(b.time/1000) >= v.ValidBefore.Uint64() }
