package config

import "github.com/mandate-desk/mandate/domain"

// Visit describes a chain that is only looked at, through sources given on the command line. They
// must be as independent as configured ones; the age of their newest block does not matter.
func Visit(network domain.Network, rpc []string) (Network, error) {
	urls, err := sources("--rpc", rpc)
	network.Confirmations, network.Poll, network.Patience = 1, defaultTimings.poll, defaultTimings.patience
	return Network{Network: network, RPC: urls, Rollup: knownRollup(network.ChainID)}, err
}
