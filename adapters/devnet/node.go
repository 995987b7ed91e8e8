package devnet

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/txpool"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/eth/filters"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/miner"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/ethereum/go-ethereum/rpc"
)

const (
	loopback       = "127.0.0.1"
	cacheMegabytes = 8
	indexDeadline  = time.Minute
)

// inProcess is the context of calls that never leave this process, and so need no deadline.
var inProcess = context.Background()

type gethNode struct {
	stack  *node.Node
	chain  *core.BlockChain
	pool   *txpool.TxPool
	miner  *miner.Miner
	client *ethclient.Client
}

func startNode(genesis *core.Genesis, port uint16) (*gethNode, error) {
	// Geth opens its port last, and on failure closes the database under a backend that still runs.
	probe, err := new(net.ListenConfig).Listen(inProcess, "tcp", net.JoinHostPort(loopback, strconv.Itoa(int(port))))
	if err != nil {
		return nil, err
	}
	if err := probe.Close(); err != nil {
		return nil, err
	}

	stackConfig := node.DefaultConfig
	stackConfig.Name = "mandate-devnet"
	stackConfig.DataDir = ""
	stackConfig.P2P = p2p.Config{NoDiscovery: true, NoDial: true}
	stackConfig.HTTPHost = loopback
	stackConfig.HTTPPort = int(port)
	stackConfig.HTTPModules = []string{"eth", "net", "web3", "txpool"}
	stack, err := node.New(&stackConfig)
	if err != nil {
		return nil, err
	}

	config := ethconfig.Defaults
	config.Genesis = genesis
	config.SyncMode = ethconfig.FullSync
	config.LogNoHistory = true
	// Geth's tracker of local transactions would bring dropped ones back at a time of its choosing.
	config.TxPool.NoLocals = true
	config.DatabaseCache, config.SnapshotCache = cacheMegabytes, cacheMegabytes
	config.TrieCleanCache, config.TrieDirtyCache = cacheMegabytes, cacheMegabytes
	backend, err := eth.New(stack, &config)
	if err != nil {
		return nil, errors.Join(err, stack.Close())
	}
	logs := filters.NewFilterAPI(filters.NewFilterSystem(backend.APIBackend, filters.Config{}))
	stack.RegisterAPIs([]rpc.API{{Namespace: "eth", Service: logs}})
	if err := stack.Start(); err != nil {
		return nil, err
	}
	backend.SetSynced()
	return &gethNode{
		stack:  stack,
		chain:  backend.BlockChain(),
		pool:   backend.TxPool(),
		miner:  backend.Miner(),
		client: ethclient.NewClient(stack.Attach()),
	}, nil
}

// awaitIndex waits until geth answers null for an unknown transaction, and not "indexing is in progress".
func (n *gethNode) awaitIndex() error {
	deadline := time.Now().Add(indexDeadline)
	for !n.chain.TxIndexDone() {
		if time.Now().After(deadline) {
			return errors.New("the transaction index did not become ready")
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// pooled returns every transaction in the pool, those behind a nonce gap included.
func (n *gethNode) pooled() []*types.Transaction {
	var all []*types.Transaction
	pending, queued := n.pool.Content()
	for _, txs := range pending {
		all = append(all, txs...)
	}
	for _, txs := range queued {
		all = append(all, txs...)
	}
	return all
}

// offer adds transactions to the pool as a peer would: nobody hears of the ones it refuses.
func (n *gethNode) offer(txs []*types.Transaction) { n.pool.Add(txs, true) }

func (n *gethNode) close() error {
	n.client.Close()
	return n.stack.Close()
}

// setHead adopts a stored block, and waits until the pool judges transactions by its state.
func (n *gethNode) setHead(block *types.Block) error {
	if _, err := n.chain.SetCanonical(block); err != nil {
		return err
	}
	return n.pool.Sync()
}
