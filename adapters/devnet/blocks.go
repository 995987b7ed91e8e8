package devnet

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/beacon/engine"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/miner"
)

// MaxReorgDepth is the deepest reorg after which geth still returns transactions to its pool.
const MaxReorgDepth = 64

// feeRecipient is not the zero address, so that tips never disturb a balance that a test watches.
var feeRecipient = common.HexToAddress("0x0000000000000000000000000000000000c01ba5")

// Mine seals n blocks from the pending transactions, and returns once both nodes serve them.
func (d *Devnet) Mine(n int) error {
	for range n {
		if err := d.change(d.minePending); err != nil {
			return err
		}
	}
	return nil
}

// Reorg replaces the newest depth blocks with as many empty ones, so the head keeps its number.
// Their transactions return to both pools for the next block, unless dropTransactions is set.
// A reorg that would replace a finalized block is refused; see StallFinality.
func (d *Devnet) Reorg(depth int, dropTransactions bool) error {
	if depth < 1 || depth > MaxReorgDepth {
		return fmt.Errorf("reorg depth %d is not between 1 and %d", depth, MaxReorgDepth)
	}
	return d.change(func() error {
		head, final := d.Head().Number.Uint64(), d.Finalized().Number.Uint64()
		if uint64(depth) > head-final {
			return fmt.Errorf("cannot replace %d blocks: the head is block %d and block %d is final", depth, head, final)
		}
		var fork *types.Block
		parent := d.sealer().chain.GetHeaderByNumber(head - uint64(depth))
		for range depth {
			var err error
			if fork, err = d.buildWith(parent, nil); err != nil {
				return err
			}
			if err := d.execute(fork); err != nil {
				return err
			}
			parent = fork.Header()
		}
		return d.eachNode(func(n *gethNode) error {
			waiting := n.pooled()
			if err := n.setHead(fork); err != nil {
				return err
			}
			if dropTransactions {
				n.pool.Clear()
				n.offer(waiting)
			}
			return nil
		})
	})
}

// StallFinality holds "finalized" where it is on both nodes while the head moves on.
func (d *Devnet) StallFinality() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finalityStalled = true
}

// ResumeFinality lets "finalized" catch up at once, and follow the head again.
func (d *Devnet) ResumeFinality() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finalityStalled = false
	if !d.closed {
		d.finalize()
	}
}

func (d *Devnet) mineOnTimer() {
	ticker := time.NewTicker(d.options.BlockTime)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case <-ticker.C:
		}
		if err := d.Mine(1); err != nil {
			d.mu.Lock()
			d.timerErr = fmt.Errorf("timed blocks stopped: %w", err)
			d.mu.Unlock()
			return
		}
	}
}

func (d *Devnet) minePending() error {
	if err := d.gather(); err != nil {
		return err
	}
	args := d.payloadArgs(d.Head())
	payload, err := d.sealer().miner.BuildPayload(inProcess, args, false)
	if err != nil {
		return fmt.Errorf("build block: %w", err)
	}
	envelope := payload.ResolveFull()
	if envelope == nil {
		return errors.New("build block: geth gave up")
	}
	var blobs []common.Hash
	txs, err := engine.DecodeTransactions(envelope.ExecutionPayload.Transactions)
	if err != nil {
		return fmt.Errorf("build block: %w", err)
	}
	for _, tx := range txs {
		blobs = append(blobs, tx.BlobHashes()...)
	}
	block, err := engine.ExecutableDataToBlock(*envelope.ExecutionPayload, blobs, args.BeaconRoot, envelope.Requests)
	if err != nil {
		return fmt.Errorf("build block: %w", err)
	}
	return d.extend(block)
}

// buildWith builds a block of exactly these transactions, whatever the pools hold.
func (d *Devnet) buildWith(parent *types.Header, txs []*types.Transaction) (*types.Block, error) {
	block, _, err := d.sealer().miner.BuildTestingPayload(d.payloadArgs(parent), txs, len(txs) == 0, nil)
	if err != nil {
		return nil, fmt.Errorf("build block: %w", err)
	}
	return block, nil
}

func (d *Devnet) payloadArgs(parent *types.Header) *miner.BuildPayloadArgs {
	args := &miner.BuildPayloadArgs{
		Parent:       parent.Hash(),
		Timestamp:    max(uint64(time.Now().Unix()), parent.Time+1), //nolint:gosec // The clock is past 1970.
		FeeRecipient: feeRecipient,
		Withdrawals:  types.Withdrawals{},
		BeaconRoot:   &common.Hash{},
	}
	// The randomness gives a replacement block a new hash even if all else is the same.
	_, _ = rand.Read(args.Random[:])
	if d.options.Rules == Amsterdam {
		args.SlotNum = new(parent.Number.Uint64() + 1)
	}
	return args
}

// extend makes a child of the head the new head of both nodes.
func (d *Devnet) extend(block *types.Block) error {
	if err := d.execute(block); err != nil {
		return err
	}
	if err := d.eachNode(func(n *gethNode) error { return n.setHead(block) }); err != nil {
		return err
	}
	d.finalize()
	return nil
}

// execute has both nodes check and store a block without adopting it.
func (d *Devnet) execute(block *types.Block) error {
	return d.eachNode(func(n *gethNode) error {
		_, err := n.chain.InsertBlockWithoutSetHead(inProcess, block, false)
		return err
	})
}

func (d *Devnet) finalize() {
	if d.finalityStalled {
		return
	}
	head := d.Head().Number.Uint64()
	final := d.sealer().chain.GetHeaderByNumber(head - min(head, d.options.FinalityDepth))
	for _, n := range d.nodes {
		n.chain.SetFinalized(final)
		n.chain.SetSafe(final)
	}
}
