package app

import (
	"github.com/mandate-desk/mandate/adapters/reputation"
	"github.com/mandate-desk/mandate/domain/desk"
)

// counterparties gives nil twice unless a subgraph is configured.
func (a *App) counterparties() (desk.Vet, desk.Directory) {
	var chains []reputation.Chain
	for _, registry := range a.config.Registries {
		for _, rail := range a.chains {
			if rail.Network().Name == registry.Network {
				chains = append(chains, reputation.Chain{Registry: registry, View: rail.View})
			}
		}
	}
	if len(chains) == 0 {
		return nil, nil
	}
	registries := reputation.New(chains, a.Logger)
	return registries.Vet, registries.Find
}
