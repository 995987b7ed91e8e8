//go:build e2e

package recovery

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/big"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/ethclient"
)

func TestRecoveryOnAnvil(t *testing.T) { runSuite(t, startAnvil(t)) }

// anvil is one node, which stands behind both sources.
type anvil struct {
	url    string
	node   *ethclient.Client
	faucet common.Address
}

func startAnvil(t *testing.T) *anvil {
	// The package's own launcher would leave the node running when it is killed.
	found, _ := filepath.Glob("../node_modules/@foundry-rs/anvil-*/bin/anvil*") // the pattern is valid
	if len(found) == 0 {
		t.Fatal("anvil is missing: run `npm ci` in verification/interop")
	}
	// Anvil finalizes the block two epochs back. With a pruned history it writes nothing to disk.
	command := exec.CommandContext(t.Context(), found[0], "--host", "127.0.0.1", "--port", "0", "--no-mining",
		"--slots-in-an-epoch", strconv.Itoa(finalityDepth/2), "--prune-history", "256")
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // it was killed
	a := &anvil{}
	for lines := bufio.NewScanner(output); a.url == "" && lines.Scan(); {
		if address, listening := strings.CutPrefix(lines.Text(), "Listening on "); listening {
			a.url = "http://" + address
		}
	}
	go io.Copy(io.Discard, output) //nolint:errcheck // it ends with the node
	var accounts []common.Address
	if a.node, err = ethclient.Dial(a.url); err == nil {
		err = a.node.Client().Call(&accounts, "eth_accounts")
	}
	if err != nil {
		t.Fatalf("anvil did not start: %v", err)
	}
	t.Cleanup(a.node.Close)
	a.faucet = accounts[0]
	return a
}

func (a *anvil) call(method string, params ...any) error {
	return a.node.Client().Call(nil, method, params...)
}

func (a *anvil) URLs() []string     { return []string{a.url, a.url} }
func (a *anvil) Mine(n int) error   { return a.call("anvil_mine", hexutil.Uint(n)) }
func (a *anvil) DropPending() error { return a.call("anvil_dropAllTransactions") }

// Reorg always drops the transactions.
func (a *anvil) Reorg(depth int, _ bool) error { return a.call("anvil_reorg", depth, []string{}) }

func (a *anvil) RaiseBaseFee(wei *big.Int) error {
	fee := (*hexutil.Big)(wei)
	if err := a.call("anvil_setNextBlockBaseFeePerGas", fee); err != nil {
		return err
	}
	if err := a.Mine(1); err != nil {
		return err
	}
	return a.call("anvil_setNextBlockBaseFeePerGas", fee)
}

// transact mines a transaction of the faucet, with whatever else is pending.
func (a *anvil) transact(to *common.Address, wei *big.Int, data []byte) (*types.Receipt, error) {
	var hash common.Hash
	err := a.node.Client().Call(&hash, "eth_sendTransaction", struct {
		From  common.Address  `json:"from"`
		To    *common.Address `json:"to,omitempty"`
		Value *hexutil.Big    `json:"value,omitempty"`
		Data  hexutil.Bytes   `json:"data"`
	}{a.faucet, to, (*hexutil.Big)(wei), data})
	if err == nil {
		err = a.Mine(1)
	}
	if err != nil {
		return nil, err
	}
	receipt, err := a.node.TransactionReceipt(context.Background(), hash)
	if err == nil && receipt.Status != types.ReceiptStatusSuccessful {
		err = fmt.Errorf("the faucet's transaction %s reverted", hash)
	}
	return receipt, err
}

func (a *anvil) Fund(account common.Address, wei *big.Int) error {
	_, err := a.transact(&account, wei, nil)
	return err
}

func (a *anvil) Transact(contract common.Address, data []byte) error {
	_, err := a.transact(&contract, nil, data)
	return err
}

func (a *anvil) Deploy(code []byte) (common.Address, error) {
	receipt, err := a.transact(nil, nil, code)
	if err != nil {
		return common.Address{}, err
	}
	return receipt.ContractAddress, nil
}
