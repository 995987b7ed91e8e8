package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/mcpserver"
)

func (c *cli) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Connect an MCP host to the desk over standard input and output",
		Long: "An MCP host starts this command, which passes an agent's tool calls to a running desk.\n" +
			"`mandate agent add NAME` prints the host's configuration.\n\n" +
			"  " + mcpserver.TokenVariable + "  the agent's token\n" +
			"  " + mcpserver.URLVariable + "    the desk (default " + mcpserver.DefaultURL + "); beyond loopback it must be https",
		Example: "  MANDATE_TOKEN=mdt_... mandate mcp",
		// The proxy has no data folder, and hosts may start it without the HOME that finds one.
		PreRun: func(*cobra.Command, []string) { c.dataDir = os.DevNull },
		RunE: func(command *cobra.Command, _ []string) error {
			env := mcpserver.Environment{URL: os.Getenv(mcpserver.URLVariable), Token: os.Getenv(mcpserver.TokenVariable)}
			return mcpserver.Proxy(command.Context(), env, version(), os.Stdin, os.Stdout, slog.New(slog.NewTextHandler(os.Stderr, nil)))
		},
	}
}
