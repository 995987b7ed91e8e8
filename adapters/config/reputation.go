package config

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// Registry is where a network keeps ERC-8004 identities and reviews. Its printed forms leave out the subgraph.
type Registry struct {
	Network    string
	ChainID    uint64
	Identity   domain.Address
	Reputation domain.Address
	Subgraph   string `json:"-"` // a URL, which holds an API key
}

// String leaves out the URL.
func (r Registry) String() string { return "the registries of " + r.Network }

// GoString leaves out the URL.
func (r Registry) GoString() string { return r.String() }

// LogValue leaves out the URL.
func (r Registry) LogValue() slog.Value { return slog.StringValue(r.String()) }

type registryTable struct {
	Subgraph   string `toml:"subgraph"`
	Identity   string `toml:"identity_registry"`
	Reputation string `toml:"reputation_registry"`
}

var (
	mainRegistries = registryTable{Identity: "0x8004A169FB4a3325136EB29fA0ceB6D2e539a432", Reputation: "0x8004BAa17C55a88189AE136b182e5fdA19dE9b63"}
	testRegistries = registryTable{Identity: "0x8004A818BFB912233c491871b3d84c89A494BD9e", Reputation: "0x8004B663056A597Dffe9eCcC1965A193B7388713"}

	presetRegistries = map[string]registryTable{"ethereum": mainRegistries, "base": mainRegistries, "sepolia": testRegistries, "base-sepolia": testRegistries}
)

// readRegistries needs the networks to have been read.
func (c *Config) readRegistries(written map[string]registryTable) error {
	names, tables, err := byName("reputation", written, maxNetworks)
	if err != nil {
		return err
	}
	for _, name := range names {
		key, table, preset := "reputation."+name, tables[name], presetRegistries[name]
		table.Identity, table.Reputation = cmp.Or(table.Identity, preset.Identity), cmp.Or(table.Reputation, preset.Reputation)
		i := slices.IndexFunc(c.Networks, func(n Network) bool { return n.Name == name })
		switch {
		case i < 0:
			return domain.Invalidf("%s is read through the sources of [networks.%s], which is not there", key, name)
		case table.Subgraph == "":
			return domain.Invalidf("%s needs subgraph, the URL of that network's Agent0 subgraph", key)
		case table.Identity == "" || table.Reputation == "":
			return domain.Invalidf("%s needs identity_registry and reputation_registry, since the network has no preset", key)
		}
		subgraph, err := parseEndpoint(key+".subgraph", table.Subgraph)
		if err != nil {
			return err
		}
		registry := Registry{Network: name, ChainID: c.Networks[i].ChainID, Subgraph: subgraph.url}
		if registry.Identity, err = domain.ParseAddress(table.Identity); err != nil {
			return faultAt(key+".identity_registry", err)
		}
		if registry.Reputation, err = domain.ParseAddress(table.Reputation); err != nil {
			return faultAt(key+".reputation_registry", err)
		}
		c.Registries = append(c.Registries, registry)
	}
	return nil
}
