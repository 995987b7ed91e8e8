package main

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/adapters/signer"
	"github.com/mandate-desk/mandate/cmd/internal/app"
	"github.com/mandate-desk/mandate/domain"
)

const gasKey = "the facilitator's gas key"

func (c *cli) facilitatorCommand() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use:   "facilitator",
		Short: "Verify and settle x402 payments for your own sellers",
		Long: "Verify and settle x402 payments for your own sellers, with a gas key of its own, until interrupted.\n" +
			"It needs no running desk. In mandate.toml, beside the network:\n\n" +
			"  [facilitator]\n  payees = [\"ADDRESS\"]\n\n  [facilitator.networks.base]\n  daily_gas = \"0.01\"\n  minimum.USDC = \"0.001\"",
		Example: "  mandate facilitator init\n  mandate facilitator --passphrase-file ./passphrase",
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := app.CheckFacilitator(c.dataDir); err != nil {
				return err
			}
			passphrase, err := c.passphrase().Read(command.Context(), gasKey)
			if err != nil {
				return err
			}
			logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
			if c.json {
				logger = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			}
			running, address, err := app.StartFacilitator(app.Options{DataDir: c.dataDir, Listen: listen, Logger: logger}, passphrase)
			if err != nil {
				return err
			}
			err = c.print(struct {
				URL     string         `json:"url"`
				Address domain.Address `json:"address"`
			}{running.URL, address}, func(p *page) { p.line("The facilitator answers at %s, and pays gas from %s.", running.URL, address) })
			if err != nil {
				return cmp.Or(err, running.Close())
			}
			return running.Wait(command.Context())
		},
	}
	command.Flags().StringVar(&listen, "listen", "", "the `address` to listen on (default: from mandate.toml, or 127.0.0.1:4328)")
	c.passphraseFlag(command)
	command.AddCommand(c.facilitatorInitCommand())
	return command
}

func (c *cli) facilitatorInitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Make the facilitator's gas key",
		RunE: func(command *cobra.Command, _ []string) error {
			dir := app.GasKeyDir(c.dataDir)
			if err := signer.CheckVacant(dir); err != nil {
				return err
			}
			passphrase, err := c.passphrase().Choose(command.Context(), gasKey)
			if err != nil {
				return err
			}
			address, err := app.InitFacilitator(c.dataDir, passphrase, keyCost)
			if err != nil {
				return err
			}
			return c.print(struct {
				Address domain.Address `json:"address"`
			}{address}, func(p *page) {
				p.line("Made gas key %s in %s.", address, dir)
				if keyCost == ownerkey.Weak {
					p.line("This is a throwaway key: its passphrase protects nothing. Never fund it.")
				}
				p.line("It needs a little of each network's coin, and no tokens. Start the facilitator with `mandate facilitator`.")
			})
		},
	}
	c.passphraseFlag(command)
	return command
}
