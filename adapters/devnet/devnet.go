// Package devnet runs a private chain on two real geth nodes, in this process and in memory.
//
// Each node executes every block itself and serves its own JSON-RPC URL on 127.0.0.1. There is
// no peer-to-peer network: this package carries blocks, finality and transactions between them.
//
// A block's timestamp is the wall clock, or its parent's plus one second if that is later, as the
// protocol demands. So blocks that come faster than one a second run ahead of the clock, until it
// catches up. Both nodes accept such blocks, and clients must not take a future head for a fault.
package devnet

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
)

// Options describe a devnet. The zero value is ready to use.
type Options struct {
	// ChainID defaults to 31337.
	ChainID uint64
	// Rules defaults to Amsterdam.
	Rules Rules
	// BlockTime is the interval between blocks. With zero, blocks come only when asked for.
	BlockTime time.Duration
	// FinalityDepth is how many blocks "finalized" and "safe" trail the head. It defaults to 4.
	FinalityDepth uint64
	// Ports are the two nodes' ports. Zero picks a free one.
	Ports [2]uint16
}

// Devnet is a running chain. Its methods are safe for concurrent use.
type Devnet struct {
	options Options
	// nodes[0] is the sealer: it builds every block.
	nodes [2]*gethNode
	stop  chan struct{}

	// mu serialises every change to the chain, and guards the fields below.
	mu              sync.Mutex
	finalityStalled bool
	gossipOff       bool
	closed          bool
	timerErr        error
}

// ErrClosed is returned by a devnet that is asked to change the chain after Close.
var ErrClosed = errors.New("devnet is closed")

// Start boots both nodes and mines block 1, which deploys USDC. The caller must Close the devnet.
func Start(options Options) (*Devnet, error) {
	options.ChainID = cmp.Or(options.ChainID, 31337)
	options.Rules = cmp.Or(options.Rules, Amsterdam)
	options.FinalityDepth = cmp.Or(options.FinalityDepth, 4)
	if options.Rules != Amsterdam && options.Rules != Osaka {
		return nil, fmt.Errorf("unknown rules %q: choose %q or %q", options.Rules, Amsterdam, Osaka)
	}
	if options.BlockTime < 0 {
		return nil, fmt.Errorf("block time %s is negative", options.BlockTime)
	}

	d := &Devnet{options: options, stop: make(chan struct{})}
	if err := d.boot(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if options.BlockTime > 0 {
		go d.mineOnTimer()
	}
	return d, nil
}

func (d *Devnet) boot() error {
	born := time.Now().Add(-time.Minute)
	for i, port := range d.options.Ports {
		n, err := startNode(newGenesis(d.options, born), port)
		if err != nil {
			return fmt.Errorf("start node %d: %w", i+1, err)
		}
		d.nodes[i] = n
	}
	if _, err := d.Deploy(USDCCode()); err != nil {
		return fmt.Errorf("deploy USDC: %w", err)
	}
	return d.eachNode((*gethNode).awaitIndex)
}

// Close stops both nodes and discards the chain. It also reports a failure that stopped timed blocks.
func (d *Devnet) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	close(d.stop)
	err := d.timerErr
	for _, n := range d.nodes {
		if n != nil {
			err = errors.Join(err, n.close())
		}
	}
	return err
}

// URLs returns the JSON-RPC URLs: the sealer's, then the second node's.
func (d *Devnet) URLs() []string {
	return []string{d.nodes[0].stack.HTTPEndpoint(), d.nodes[1].stack.HTTPEndpoint()}
}

// ChainID returns the chain's id.
func (d *Devnet) ChainID() uint64 { return d.options.ChainID }

// Head returns the newest block's header.
func (d *Devnet) Head() *types.Header { return d.sealer().chain.CurrentBlock() }

// Finalized returns the newest final block's header.
func (d *Devnet) Finalized() *types.Header { return d.sealer().chain.CurrentFinalBlock() }

// Balance returns an account's wei at the head.
func (d *Devnet) Balance(account common.Address) (*big.Int, error) {
	return d.sealer().client.BalanceAt(inProcess, account, nil)
}

// Nonce returns an account's nonce at the head, which leaves out pending transactions.
func (d *Devnet) Nonce(account common.Address) (uint64, error) {
	return d.sealer().client.NonceAt(inProcess, account, nil)
}

func (d *Devnet) sealer() *gethNode { return d.nodes[0] }

func (d *Devnet) eachNode(do func(*gethNode) error) error {
	for i, n := range d.nodes {
		if err := do(n); err != nil {
			return fmt.Errorf("node %d: %w", i+1, err)
		}
	}
	return nil
}

// change runs do as the only writer of an open devnet.
func (d *Devnet) change(do func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return ErrClosed
	}
	return do()
}
