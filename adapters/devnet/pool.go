package devnet

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/miner"
)

// SetGossip says whether transactions sent only to the second node reach the sealer. They do by
// default, just before each block. Nothing pending travels the other way.
func (d *Devnet) SetGossip(on bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.gossipOff = !on
}

// DropPending makes both nodes forget every transaction that is not mined.
// None comes back unless it is sent again: the nodes run without geth's local-transaction tracker.
func (d *Devnet) DropPending() error {
	return d.change(func() error {
		for _, n := range d.nodes {
			n.pool.Clear()
		}
		return nil
	})
}

// SetMinTip makes blocks skip transactions that tip less than wei per gas. Both pools still accept
// them, and the nodes' fee suggestions give no warning. Nil restores geth's default of 0.001 gwei.
func (d *Devnet) SetMinTip(wei *big.Int) error {
	if wei == nil {
		wei = miner.DefaultConfig.GasPrice
	}
	if wei.Sign() < 0 || wei.BitLen() > 256 {
		return fmt.Errorf("minimum tip %s is not a uint256", wei)
	}
	return d.change(func() error { return d.sealer().miner.SetGasTip(new(big.Int).Set(wei)) })
}

// Congest mines n blocks so full that no pending transaction gets in. Each raises the base fee of
// the block after it by an eighth; an empty block lowers it by as much.
func (d *Devnet) Congest(n int) error {
	// One transaction may not use a whole block's gas.
	burn := faucetCall{to: &gasBurner, gas: miner.DefaultConfig.GasCeil / 4}
	for range n {
		if _, err := d.mineCalls(burn, burn, burn, burn); err != nil {
			return err
		}
	}
	return nil
}

// gather readies the sealer's pool for a block. Geth admits transactions in the background, so one
// whose sender already has a reply could otherwise miss it.
func (d *Devnet) gather() error {
	if !d.gossipOff {
		d.sealer().offer(d.nodes[1].pooled())
	}
	return d.sealer().pool.Sync()
}
