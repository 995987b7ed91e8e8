package devnet

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/miner"
)

// Rules names the protocol version that a chain runs from its first block.
type Rules string

const (
	// Amsterdam charges much more gas for new state, and logs ETH transfers.
	Amsterdam Rules = "amsterdam"
	// Osaka is the version before Amsterdam.
	Osaka Rules = "osaka"
)

// gasBurner holds code that uses up all the gas of any call to it.
var gasBurner = common.HexToAddress("0x00000000000000000000000000000000000b0a75")

func newGenesis(options Options, born time.Time) *core.Genesis {
	genesis := core.DeveloperGenesisBlock(miner.DefaultConfig.GasCeil, nil)
	genesis.Timestamp = uint64(born.Unix()) //nolint:gosec // The clock is past 1970.
	genesis.Config.ChainID = new(big.Int).SetUint64(options.ChainID)
	genesis.Config.BogotaTime = nil
	if options.Rules == Amsterdam {
		genesis.Config.AmsterdamTime = new(uint64)
	}
	genesis.Alloc[faucetAddress] = types.Account{Balance: new(big.Int).Lsh(common.Big1, 200)}
	genesis.Alloc[gasBurner] = types.Account{Balance: new(big.Int), Code: []byte{byte(vm.INVALID)}}
	return genesis
}
