package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/cmd/internal/app"
	"github.com/mandate-desk/mandate/cmd/internal/demo"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/mcpserver"
)

func (c *cli) demoCommand() *cobra.Command {
	var exit bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "See Mandate work, on a scratch folder with simulated money",
		Long: "Play a short story through the real MCP and HTTP interfaces, then keep the workspace open.\n" +
			"The scratch folder is removed at the end. With --data, the demo uses that empty folder and keeps it.",
		Example: "  mandate demo\n  mandate demo --exit",
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if !command.Flags().Changed("data") {
				if c.dataDir, err = os.MkdirTemp("", "mandate-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(c.dataDir)
			} else if entries, _ := os.ReadDir(c.dataDir); len(entries) > 0 {
				return domain.Invalidf("the demo needs an empty folder, and %s is not", c.dataDir)
			}
			logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			running, err := app.Start(app.Options{DataDir: c.dataDir, Listen: "127.0.0.1:0", Version: version(), Logger: logger})
			if err != nil {
				return err
			}
			if err := c.playDemo(command.Context(), running, exit); err != nil || exit {
				return errors.Join(err, running.Close())
			}
			return running.Wait(command.Context())
		},
	}
	command.Flags().BoolVar(&exit, "exit", false, "stop after the story")
	return command
}

type demoResult struct {
	Receipts   []desk.Receipt          `json:"receipts"`
	Balance    string                  `json:"balance"`
	SignInLink string                  `json:"signInLink"`
	Data       string                  `json:"data"`
	MCP        mcpserver.Configuration `json:"mcp"`
}

func (c *cli) playDemo(ctx context.Context, running *app.App, exit bool) error {
	owner, err := client.Connect(c.dataDir)
	if err != nil {
		return err
	}
	defer owner.Close()
	stage := &demo.Stage{Ctx: ctx, Owner: owner}
	stage.Say = func(format string, args ...any) { stage.Err = c.say(func(p *page) { p.line(format, args...) }) }
	result := demoResult{Data: running.DataDir}
	result.Receipts, result.Balance = demo.Walkthrough(stage)
	result.SignInLink = stage.SignInLink()
	executable, err := os.Executable()
	if err = cmp.Or(stage.Err, err); err != nil {
		return err
	}
	stage.Agent.Close()
	result.MCP = mcpserver.ClientConfig(executable, running.URL, stage.Credential.Token)
	return c.print(result, func(p *page) {
		p.line("")
		p.line("The agent has a fresh mandate, and one request is waiting for you. Sign in, once, with:")
		p.line("")
		p.line("  %s", result.SignInLink)
		p.line("")
		p.line("Connect your own agent to this desk (the workspace has settings for other MCP clients):")
		p.line("")
		p.line("  %s", mcpserver.Snippets(executable, running.URL, stage.Credential.Token)[0].Text)
		p.line("")
		if exit {
			p.line("The desk stops here. Run the demo without --exit to use these.")
			return
		}
		p.line("Owner commands reach it with --data %s. Ctrl-C ends the demo.", result.Data)
	})
}
