package devnet

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/miner"
	"github.com/ethereum/go-ethereum/params"
)

// The faucet's key is public, which keeps the addresses of its contracts the same on every run.
var (
	faucetKey     = crypto.ToECDSAUnsafe(crypto.Keccak256([]byte("mandate devnet faucet")))
	faucetAddress = crypto.PubkeyToAddress(faucetKey.PublicKey)
)

// Ether returns n ETH in wei.
func Ether(n int64) *big.Int { return new(big.Int).Mul(big.NewInt(n), big.NewInt(params.Ether)) }

// Fund gives an account wei from the faucet.
//
// Like every faucet method, it mines a block of its own at once, whatever the block time and
// minimum tip, and leaves other senders' pending transactions pending.
func (d *Devnet) Fund(account common.Address, wei *big.Int) error {
	_, err := d.mineCalls(faucetCall{to: &account, value: wei})
	return err
}

// Deploy runs creation bytecode from the faucet, and returns the new contract's address.
func (d *Devnet) Deploy(code []byte) (common.Address, error) {
	block, err := d.mineCalls(faucetCall{data: code})
	if err != nil {
		return common.Address{}, err
	}
	txs := block.Transactions()
	return crypto.CreateAddress(faucetAddress, txs[len(txs)-1].Nonce()), nil
}

// Transact calls a contract from the faucet. A call that would revert is an error, and is not mined.
func (d *Devnet) Transact(contract common.Address, data []byte) error {
	code, err := d.sealer().client.CodeAt(inProcess, contract, nil)
	if err != nil {
		return err
	}
	if len(code) == 0 {
		return fmt.Errorf("there is no contract at %s", contract)
	}
	_, err = d.mineCalls(faucetCall{to: &contract, data: data})
	return err
}

type faucetCall struct {
	to    *common.Address
	value *big.Int
	data  []byte
	// gas is estimated if zero.
	gas uint64
}

// mineCalls mines calls, which must not depend on each other, as the last transactions of one block.
func (d *Devnet) mineCalls(calls ...faucetCall) (block *types.Block, err error) {
	err = d.change(func() error {
		nonce, err := d.Nonce(faucetAddress)
		if err != nil {
			return err
		}
		// Earlier calls that a reorg undid go first, or these would take their nonces.
		txs, _ := d.sealer().pool.ContentFrom(faucetAddress)
		for _, call := range calls {
			tx, err := d.signCall(call, nonce+uint64(len(txs)))
			if err != nil {
				return err
			}
			txs = append(txs, tx)
		}
		if block, err = d.buildWith(d.Head(), txs); err != nil {
			return err
		}
		return d.extend(block)
	})
	return block, err
}

func (d *Devnet) signCall(call faucetCall, nonce uint64) (*types.Transaction, error) {
	if call.gas == 0 {
		message := ethereum.CallMsg{From: faucetAddress, To: call.to, Value: call.value, Data: call.data}
		var err error
		if call.gas, err = d.sealer().client.EstimateGas(inProcess, message); err != nil {
			return nil, fmt.Errorf("the faucet's transaction would fail: %w", err)
		}
	}
	config := d.sealer().chain.Config()
	return types.SignNewTx(faucetKey, types.LatestSigner(config), &types.DynamicFeeTx{
		ChainID:   config.ChainID,
		Nonce:     nonce,
		GasTipCap: miner.DefaultConfig.GasPrice,
		GasFeeCap: Ether(1),
		Gas:       call.gas,
		To:        call.to,
		Value:     call.value,
		Data:      call.data,
	})
}
