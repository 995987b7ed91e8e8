package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/mcpserver"
)

func (c *cli) agentCommand() *cobra.Command {
	command := &cobra.Command{Use: "agent", Short: "Add, list, rotate and remove agents", Example: "  mandate agent add shopper"}
	command.AddCommand(&cobra.Command{
		Use: "add NAME", Short: "Add an agent, and show its token and client configuration once", Args: arguments(1, 1),
		Example: "  mandate agent add shopper",
		RunE:    c.issueToken((*client.Client).AddAgent, "Added %s. It can spend nothing until you run `mandate grant`."),
	}, &cobra.Command{
		Use: "list", Short: "List the agents", Example: "  mandate agent list",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, _ []string) error {
			agents, err := api.Agents(ctx)
			if err != nil {
				return err
			}
			return c.print(agents, func(p *page) {
				p.heading(len(agents), "No agents; `mandate agent add NAME` makes one.", "AGENT", "ADDED", "MANDATES", "OPEN")
				for _, agent := range agents {
					p.row(agent.Name, agent.AddedAt, fmt.Sprint(agent.Mandates), fmt.Sprint(agent.Open))
				}
			})
		}),
	}, &cobra.Command{
		Use: "rotate NAME", Short: "Give an agent a new token; the old one stops at once", Args: arguments(1, 1),
		Example: "  mandate agent rotate shopper",
		RunE:    c.issueToken((*client.Client).RotateAgent, "The old token of %s no longer works."),
	}, &cobra.Command{
		Use: "remove NAME", Short: "End an agent's token and revoke its mandates", Args: arguments(1, 1),
		Example: "  mandate agent remove shopper",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
			narrowed, err := api.RemoveAgent(ctx, args[0])
			if err != nil {
				return err
			}
			return c.printNarrowed(narrowed, narrowed, fmt.Sprintf("Removed %s and revoked its mandates.", args[0]))
		}),
	})
	return command
}

func (c *cli) issueToken(issue func(*client.Client, context.Context, string) (desk.Credential, error), done string) func(*cobra.Command, []string) error {
	return c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
		executable, err := os.Executable()
		if err != nil {
			return fmt.Errorf("finding this program: %w", err)
		}
		credential, err := issue(api, ctx, args[0])
		if err != nil {
			return err
		}
		return c.print(struct {
			desk.Credential
			MCP mcpserver.Configuration `json:"mcp"`
		}{credential, mcpserver.ClientConfig(executable, api.URL(), credential.Token)}, func(p *page) {
			p.line(done, credential.Name)
			p.line("Its token, shown only now: %s", credential.Token)
			p.line("Streamable HTTP: %s/mcp, with the header Authorization: Bearer TOKEN", api.URL())
			for _, snippet := range mcpserver.Snippets(executable, api.URL(), credential.Token) {
				p.line("")
				p.line("%s. %s", snippet.Client, snippet.Where)
				p.lines(strings.Split(snippet.Text, "\n"))
			}
		})
	})
}
