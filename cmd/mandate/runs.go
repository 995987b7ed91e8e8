package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

func (c *cli) runsCommand() *cobra.Command {
	var search desk.RunSearch
	command := &cobra.Command{
		Use: "runs [ID]", Short: "List runs, or show one with its report and receipts", Args: arguments(0, 1),
		Example: "  mandate runs\n  mandate runs run-1a2b3c4d5e6f",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
			if len(args) == 1 {
				return c.printRun(api.Run(ctx, args[0]))
			}
			runs, err := api.Runs(ctx, search)
			if err != nil {
				return err
			}
			return c.print(runs, func(p *page) {
				p.heading(len(runs.Items), "No runs; `mandate run \"GOAL\"` starts one.", "RUN", "STARTED", "STATUS", "SPENT", "HELD", "CAP", "GOAL")
				for _, run := range runs.Items {
					p.row(run.ID, run.StartedAt, string(run.Status), run.Spent, run.Held, run.Cap+" "+run.Asset, domain.Quote(run.Goal))
				}
				p.more(runs.Cursor)
			})
		}),
	}
	pageFlags(command, &search.Cursor, &search.Limit)
	command.AddCommand(&cobra.Command{
		Use: "end ID", Short: "Give up an open run, and remove its agent", Args: arguments(1, 1),
		Example: "  mandate runs end run-1a2b3c4d5e6f",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, args []string) error {
			return c.printRun(api.EndRun(ctx, args[0], desk.RunEnding{Status: domain.RunCancelled, Detail: "the owner ended it"}))
		}),
	})
	return command
}

func (c *cli) printRun(view desk.RunView, err error) error {
	if err != nil {
		return err
	}
	return c.print(view, func(p *page) { p.run(view) })
}

func (p *page) run(view desk.RunView) {
	p.fact("Run", view.ID)
	p.fact("Goal", view.Goal)
	p.fact("Status", string(view.Status))
	p.fact("Why", view.Detail)
	cost := fmt.Sprintf("%s of %s %s on %s", view.Spent, view.Cap, view.Asset, view.Network)
	if view.Held != "0" {
		cost += fmt.Sprintf(", and %s more that the chain has yet to confirm", view.Held)
	}
	p.fact("Spent", cost)
	if view.Status == domain.RunOpen {
		p.fact("Next", "If nothing is running it: mandate run --resume "+view.ID)
	}
	if view.Report != nil {
		p.report(view.Model, view.Report)
	}
	p.line("")
	p.heading(len(view.Receipts), "No receipts.", "RECEIPT", "STATUS", "WHAT")
	for _, receipt := range view.Receipts {
		p.row(view.ID+"/"+receipt.OperationID, strings.TrimSpace(string(receipt.Status)+" "+string(receipt.Reason)), receipt.Summary)
	}
}

// report marks each of the model's lines, so that none can pass for one of the desk's.
func (p *page) report(model string, report *domain.Report) {
	if report.Answer != "" {
		p.line("")
		p.line("The answer of %s, unchecked:", model)
		for line := range strings.SplitSeq(report.Answer, "\n") {
			p.line("> %s", strings.TrimSpace(line))
		}
	}
	p.line("")
	p.heading(len(report.Facts), "The model cited no facts.", "Facts:")
	for _, fact := range report.Facts {
		if fact.Verified {
			p.row("verified", fact.Statement)
			p.row("", fact.Receipt+" says: "+fact.Quote)
		} else {
			p.row("UNVERIFIED", fact.Statement)
			p.row("", "It cites "+domain.Quote(fact.Receipt)+", but "+fact.Why+".")
		}
	}
}
