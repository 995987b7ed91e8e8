package devnet

import (
	_ "embed"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

//go:generate npm --prefix contracts ci --ignore-scripts
//go:generate npm --prefix contracts run build

var (
	//go:embed contracts/TestUSDC.bin
	usdcHex string
	//go:embed contracts/OddToken.bin
	oddTokenHex string
)

// USDC is the address, the same on every devnet, of a six-decimal test token that anyone may mint.
// It is a stand-in for Circle's, and takes EIP-3009 authorizations in the domain "USDC", version "2".
var USDC = crypto.CreateAddress(faucetAddress, 0)

// Quirk is a set of ways in which an odd token departs from ERC-20. Combine them with |.
type Quirk uint64

const (
	// ReturnsNothing leaves transfer, transferFrom and approve without a return value, like USDT.
	ReturnsNothing Quirk = 1 << iota
	// ReturnsFalse makes them answer false even though they worked.
	ReturnsFalse
	// MovesNothing makes transfers succeed without moving or logging anything.
	MovesNothing
	// TakesFee diverts 1% of each transfer, and logs the fee and the rest as two transfers.
	TakesFee
	// HidesFee credits 1% less than the one Transfer log says.
	HidesFee
	// Paused makes transfers revert.
	Paused
	// LogsLookAlike has another contract emit an identical Transfer log first.
	LogsLookAlike
	// RefusesZero makes a transfer of nothing revert.
	RefusesZero
	// MaxMeansAll takes the largest uint256 to mean the sender's whole balance.
	MaxMeansAll
	// ApprovesFromZeroOnly makes a change from one nonzero allowance to another revert.
	ApprovesFromZeroOnly
	// Bytes32Symbol makes symbol return a bytes32 instead of a string.
	Bytes32Symbol
)

// Mint creates amount base units of USDC or an odd token for an account. It mines a block, as Fund does.
func (d *Devnet) Mint(token, account common.Address, amount *big.Int) error {
	if amount.Sign() < 0 || amount.BitLen() > 256 {
		return fmt.Errorf("amount %s is not a uint256", amount)
	}
	return d.Transact(token, MintCall(account, amount))
}

// TokenBalance returns an account's base units of a token at the head.
func (d *Devnet) TokenBalance(token, account common.Address) (*big.Int, error) {
	data := calldata("balanceOf(address)", account.Big())
	output, err := d.sealer().client.CallContract(inProcess, ethereum.CallMsg{To: &token, Data: data}, nil)
	if err != nil {
		return nil, err
	}
	if len(output) != common.HashLength {
		return nil, fmt.Errorf("there is no token at %s", token)
	}
	return new(big.Int).SetBytes(output), nil
}

// USDCCode returns the creation bytecode of the USDC test token, for use on any chain.
func USDCCode() []byte { return common.FromHex(strings.TrimSpace(usdcHex)) }

// OddTokenCode returns the creation bytecode of a mintable token that behaves well until it is sent
// QuirksCall or BlocklistCall.
func OddTokenCode(symbol string, decimals uint8) []byte {
	constructor := abi.Arguments{{Type: abi.Type{T: abi.StringTy}}, {Type: abi.Type{T: abi.UintTy, Size: 8}}}
	arguments, err := constructor.Pack(symbol, decimals)
	if err != nil {
		panic(err) // The types are fixed just above.
	}
	return slices.Concat(common.FromHex(strings.TrimSpace(oddTokenHex)), arguments)
}

// MintCall returns the calldata that mints either test token. Anyone may send it.
func MintCall(to common.Address, amount *big.Int) []byte {
	return calldata("mint(address,uint256)", to.Big(), amount)
}

// TransferCall returns the calldata of an ERC-20 transfer.
func TransferCall(to common.Address, amount *big.Int) []byte {
	return calldata("transfer(address,uint256)", to.Big(), amount)
}

// QuirksCall returns the calldata that replaces an odd token's quirks. Anyone may send it.
func QuirksCall(quirks Quirk) []byte {
	return calldata("setQuirks(uint256)", new(big.Int).SetUint64(uint64(quirks)))
}

// BlocklistCall returns the calldata that makes an odd token refuse, or allow again, transfers from
// and to an account. Anyone may send it.
func BlocklistCall(account common.Address, blocked bool) []byte {
	flag := common.Big0
	if blocked {
		flag = common.Big1
	}
	return calldata("setBlocked(address,bool)", account.Big(), flag)
}

func calldata(signature string, words ...*big.Int) []byte {
	data := crypto.Keccak256([]byte(signature))[:4]
	for _, word := range words {
		data = append(data, common.BigToHash(word).Bytes()...)
	}
	return data
}
