package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

func (c *cli) backtestCommand() *cobra.Command {
	var (
		flags   termsFlags
		request desk.BacktestRequest
	)
	command := &cobra.Command{
		Use: "backtest [MANDATE_ID]", Short: "Show what other limits would have done to an agent's past requests",
		Long: "Replay an agent's past requests under other limits, and change nothing.\nGive the flags of grant, or a mandate and the flags of amend.",
		Example: `  mandate backtest m_1a2b3c4d5e6f --auto-approve 20 --window 24h=100
  mandate backtest --agent shopper --asset MDT --window month=900 --to Supplier=0x… --since 30d`,
		Args: func(_ *cobra.Command, args []string) error {
			switch args = flags.takeRecipients(args); {
			case len(args) == 1 && request.Terms.Agent == "":
				request.Mandate = args[0]
			case len(args) > 0 || request.Terms.Agent == "" || len(flags.assets) == 0:
				return usagef("give either a mandate's id, or --agent and --asset")
			}
			return nil
		},
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, _ []string) error {
			if request.Terms.Agent == "" {
				mandate, err := api.Mandate(ctx, request.Mandate)
				if err != nil {
					return err
				}
				request.Terms = *mandate.Terms
			}
			if err := flags.apply(&request.Terms); err != nil {
				return err
			}
			result, err := api.Backtest(ctx, request)
			if err != nil {
				return err
			}
			return c.print(result, func(p *page) { p.backtest(result) })
		}),
	}
	flagOnce(command, &request.Terms.Agent, "agent", "the agent's `name`")
	flagOnce(command, &request.Since, "since", "a `time`, a date or a duration before now (default: 90d)")
	flags.register(command)
	flags.registerEdits(command)
	return command
}

func (p *page) backtest(b desk.Backtest) {
	p.line("Requests of %s since %s: %d replayed, %d in other assets left out.", b.Agent, b.Since, b.Requests, b.Skipped)
	if b.Requests == 0 {
		return
	}
	tally := func(t *desk.Tally) string {
		if t.Requests == 0 {
			return "0"
		}
		return strconv.Itoa(t.Requests) + " (" + strings.Join(t.Amounts, ", ") + ")"
	}
	p.line("")
	p.row("REQUESTS", "AS IT WAS", "UNDER THESE LIMITS")
	for _, fate := range []desk.Fate{desk.FateUnasked, desk.FateAsked, desk.FateDenied} {
		p.row(fate.Phrase(), tally(b.Was.Of(fate)), tally(b.Would.Of(fate)))
	}
	p.line("")
	p.heading(len(b.Differences), "Every request would have had the same answer.", "OPERATION", "CREATED", "WAS", "ENDED", "WOULD BE", "WHY")
	for _, d := range b.Differences {
		p.row(d.OperationID, d.CreatedAt, d.Was.Fate.Phrase(), string(d.Status), strings.TrimSpace(d.Would.Fate.Phrase()+" "+string(d.Would.Rule)), cmp.Or(d.Would.Why, d.Summary.Summary))
	}
	p.line("")
	p.lines(b.Notes)
}
