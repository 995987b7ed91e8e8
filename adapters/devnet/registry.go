package devnet

import (
	_ "embed"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

//go:embed contracts/StandInRegistry.bin
var registryHex string

// RegistryCode returns the creation bytecode of a stand-in for both ERC-8004 registries. It answers
// getAgentWallet and getSummary as they do.
func RegistryCode() []byte { return common.FromHex(strings.TrimSpace(registryHex)) }

// WalletCall returns the calldata that sets an identity's wallet in the stand-in. Anyone may send it.
func WalletCall(id int64, wallet common.Address) []byte {
	return calldata("setWallet(uint256,address)", big.NewInt(id), wallet.Big())
}

// ReviewCall returns the calldata that posts a score of value / 10^decimals in a reviewer's name. Anyone may send it.
func ReviewCall(id int64, reviewer common.Address, value int64, decimals uint8, tag string) []byte {
	arguments, err := abi.Arguments{
		{Type: abi.Type{T: abi.UintTy, Size: 256}}, {Type: abi.Type{T: abi.AddressTy, Size: 20}}, {Type: abi.Type{T: abi.IntTy, Size: 128}},
		{Type: abi.Type{T: abi.UintTy, Size: 8}}, {Type: abi.Type{T: abi.StringTy}},
	}.Pack(big.NewInt(id), reviewer, big.NewInt(value), decimals, tag)
	if err != nil {
		panic(err) // The types are fixed just above.
	}
	return slices.Concat(calldata("post(uint256,address,int128,uint8,string)"), arguments)
}
