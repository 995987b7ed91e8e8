package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/config"
)

func TestRegistriesComeWithPresetsAndHideTheSubgraph(t *testing.T) {
	t.Setenv("GRAPH_KEY", "s3cretkey")
	c, err := config.Parse("[networks.base]\n[networks.sepolia]\n[reputation.Base]\nsubgraph = \"https://graph.example/${GRAPH_KEY}/x\"\n")
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Registries) != 1 {
		t.Fatalf("only a network with a subgraph has registries, but there are %v", c.Registries)
	}
	r := c.Registries[0]
	if r.ChainID != 8453 || r.Subgraph != "https://graph.example/s3cretkey/x" ||
		!strings.HasPrefix(r.Identity.String(), "0x8004A169") || !strings.HasPrefix(r.Reputation.String(), "0x8004BAa1") {
		t.Errorf("got chain %d, %s, %s and %s", r.ChainID, r.Subgraph, r.Identity, r.Reputation)
	}
	encoded, err := json.Marshal(c.Registries)
	if shown := fmt.Sprintf("%v %+v %#v %v %s", c, c, c, c.LogValue(), encoded); err != nil || strings.Contains(shown, "s3cretkey") {
		t.Errorf("%v: %s", err, shown)
	}
}

func TestFaultyRegistriesAreNamed(t *testing.T) {
	const local = "[networks.local]\nchain_id = 5\nrpc = [\"http://127.0.0.1:1\", \"http://127.0.0.1:2\"]\nassets.ETH = { decimals = 18 }\n"
	for text, want := range map[string]string{
		"[reputation.base]\nsubgraph = \"https://graph.example/s3cretkey\"":                                  "[networks.base], which is not there",
		"[networks.base]\n[reputation.base]":                                                                 "needs subgraph",
		"[networks.base]\n[reputation.base]\nsubgraph = \"http://graph.example/s3cretkey\"":                  "needs https",
		local + "[reputation.local]\nsubgraph = \"https://graph.example/s3cretkey\"":                         "needs identity_registry",
		"[networks.base]\n[reputation.base]\nsubgraph = \"https://g.example\"\nidentity_registry = \"0x12\"": "reputation.base.identity_registry",
	} {
		if _, err := config.Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cretkey") {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
