package app

import (
	"slices"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/x402"
	"github.com/mandate-desk/mandate/domain/desk"
)

// openShop returns nil unless some network has a token to buy with.
func (a *App) openShop(d doors) (desk.Shop, error) {
	if !slices.ContainsFunc(a.config.Networks, func(n config.Network) bool { return len(n.Domains) > 0 }) {
		return nil, nil
	}
	var offLimits []string
	for _, listener := range d.listeners {
		offLimits = append(offLimits, "http://"+listener.Addr().String())
	}
	if a.config.PublicURL != "" {
		offLimits = append(offLimits, a.config.PublicURL)
	}
	for _, network := range a.config.Networks {
		offLimits = append(offLimits, network.RPC...)
	}
	shop, err := x402.NewShop(x402.Config{ReplyBytes: a.config.Limits.ReplyBytes, OffLimits: offLimits})
	if err != nil {
		return nil, err
	}
	a.onClose(func() error { shop.Close(); return nil })
	return shop, nil
}
