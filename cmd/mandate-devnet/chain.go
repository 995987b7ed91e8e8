package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/devnet"
)

// network is the devnet's name in mandate.toml.
const network = "local"

// chainFlags shape the chain, with or without a demo.
type chainFlags struct {
	port      uint16
	rules     string
	blockTime time.Duration
}

func (f *chainFlags) declare(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.Uint16Var(&f.port, "port", 0, "serve the nodes and the faucet on this `port` and the next two (default: free ports)")
	flags.StringVar(&f.rules, "rules", string(devnet.Amsterdam), "the protocol's `version`: amsterdam or osaka")
	flags.DurationVar(&f.blockTime, "block-time", time.Second, "the `interval` between blocks, from 50ms to 1m")
}

func (f *chainFlags) check() error {
	switch rules := devnet.Rules(f.rules); {
	case rules != devnet.Amsterdam && rules != devnet.Osaka:
		return fmt.Errorf("--rules is amsterdam or osaka, not %q", f.rules)
	case f.blockTime < 50*time.Millisecond || f.blockTime > time.Minute:
		return fmt.Errorf("--block-time must be from 50ms to 1m, not %s", f.blockTime)
	case f.port > math.MaxUint16-2:
		return fmt.Errorf("--port %d leaves no room for the next two", f.port)
	}
	return nil
}

// chain is a running devnet with its faucet.
type chain struct {
	*devnet.Devnet
	faucet    *http.Server
	faucetURL string
}

func (f *chainFlags) start() (*chain, error) {
	var ports [3]uint16
	if f.port != 0 {
		ports = [3]uint16{f.port, f.port + 1, f.port + 2}
	}
	nodes, err := devnet.Start(devnet.Options{Rules: devnet.Rules(f.rules), BlockTime: f.blockTime, Ports: [2]uint16(ports[:2])})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", ports[2]))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the faucet: %w", err), nodes.Close())
	}
	c := &chain{Devnet: nodes, faucetURL: "http://" + listener.Addr().String()}
	c.faucet = &http.Server{Handler: nodes.Faucet(), ReadTimeout: 10 * time.Second}
	go c.faucet.Serve(listener) //nolint:errcheck // it ends with Close
	return c, nil
}

func (c *chain) Close() error { return errors.Join(c.faucet.Close(), c.Devnet.Close()) }

// chainFacts are what a user needs in order to reach the chain.
type chainFacts struct {
	RPC     []string `json:"rpc"`
	ChainID uint64   `json:"chainId"`
	USDC    string   `json:"usdc"`
	Faucet  string   `json:"faucet"`
	Config  string   `json:"config"` // the text of a mandate.toml
}

func (c *chain) facts() chainFacts {
	urls := c.URLs()
	return chainFacts{RPC: urls, ChainID: c.ChainID(), USDC: devnet.USDC.Hex(), Faucet: c.faucetURL, Config: fmt.Sprintf(`[networks.%s]
chain_id = %d
rpc = [%q, %q]
confirmations = 2
poll = "200ms"
assets.ETH = { decimals = 18 }
assets.USDC = { address = %q, decimals = 6, eip712_name = "USDC", eip712_version = "2" }
`, network, c.ChainID(), urls[0], urls[1], devnet.USDC.Hex())}
}

const newChainWarning = "The chain lives in memory. A restarted devnet is a new chain, and needs a new data folder:\n" +
	"an old desk and signer remember nonces and blocks that it does not have."

func (c *cli) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mandate-devnet",
		Short:   "Run a private chain with two RPC sources, a test token and a faucet",
		Long:    "Run a private chain with two RPC sources, a test token and a faucet, until interrupted.\n\n" + newChainWarning,
		Example: "  mandate-devnet\n  mandate-devnet --json --port 8545\n  mandate-devnet demo transfer",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			running, err := c.chain.start()
			if err != nil {
				return err
			}
			facts := running.facts()
			c.say("Two geth nodes run chain %d under the %s rules. Save this as mandate.toml in a new data folder:\n\n%s", facts.ChainID, c.chain.rules, facts.Config)
			c.say("The faucet gives 10 ETH and 1000 test USDC to an address, such as the one that `mandate signer init` prints:\n\n  curl -d ADDRESS %s\n", facts.Faucet)
			c.say("%s\nCtrl-C ends it.", newChainWarning)
			if err = c.report(facts); err == nil {
				<-command.Context().Done()
			}
			return errors.Join(err, running.Close())
		},
	}
}
