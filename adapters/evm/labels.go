package evm

import (
	"net/url"

	"github.com/mandate-desk/mandate/adapters/config"
)

// Labels names a network's sources as its errors do, without anything that could be an API key.
func Labels(network config.Network) []string {
	labels := make([]string, len(network.RPC))
	for i, written := range network.RPC {
		address, err := url.Parse(written)
		if err != nil {
			address = &url.URL{Host: "unreadable"}
		}
		labels[i] = label(i, address)
	}
	return labels
}
