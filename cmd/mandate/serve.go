package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/cmd/internal/app"
)

func (c *cli) serveCommand() *cobra.Command {
	var (
		listen  string
		verbose bool
	)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the desk",
		Long: "Run the desk: MCP for agents, the workspace and the API for you, /healthz and /metrics.\n" +
			"A new data folder starts with 1000 MDT of simulated money on the synthetic ledger.",
		Example: "  mandate serve\n  mandate serve --data ./desk --listen 127.0.0.1:5000",
		RunE: func(command *cobra.Command, _ []string) error {
			options := &slog.HandlerOptions{}
			if verbose {
				options.Level = slog.LevelDebug
			}
			logger := slog.New(slog.NewTextHandler(os.Stderr, options))
			if c.json {
				logger = slog.New(slog.NewJSONHandler(os.Stderr, options))
			}
			running, err := app.Start(app.Options{DataDir: c.dataDir, Listen: listen, Version: version(), Logger: logger})
			if err != nil {
				return err
			}
			logger.Info("the desk is running; `mandate open` gives a sign-in link", "url", running.URL, "data", running.DataDir)
			if err := running.Wait(command.Context()); err != nil {
				return err
			}
			logger.Info("the desk has stopped")
			return nil
		},
	}
	command.Flags().StringVar(&listen, "listen", "", "the `address` to listen on (default: from mandate.toml, or 127.0.0.1:4327)")
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "log every event")
	return command
}
