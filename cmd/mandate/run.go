package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/cmd/internal/runner"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
)

func (c *cli) runCommand() *cobra.Command {
	var (
		wish   runner.Wish
		resume string
	)
	command := &cobra.Command{
		Use: `run "GOAL"`, Short: "Have a model reach a goal with your paid tools, for a price that you agree to", Args: arguments(0, 1),
		Long: `A model plans calls to the tools in mandate.toml, and you see their prices. If you agree, a throwaway
agent gets a mandate for that total. After a crash, the same command goes on without paying again.`,
		Example: `  mandate run "What does ETH cost today?"
  mandate run "What does ETH cost today?" --max 0.05 --passphrase-file pass.txt --json
  mandate run --resume run-1a2b3c4d5e6f`,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if (len(args) == 1) == (resume != "") {
				return usagef("give either a goal in quotes or --resume ID")
			}
			if wish.Max != "" {
				if _, err := domain.ParseAmount(wish.Max, 18); err != nil {
					return usagef("--max: %v", err)
				}
			}
			if wish.Asset = cmp.Or(wish.Asset, "USDC"); resume == "" {
				wish.Goal, err = domain.ParseGoal(args[0])
			}
			return err
		},
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, _ []string) error {
			settings, err := config.Load(c.dataDir)
			if err != nil {
				return err
			}
			r, err := runner.New(api, settings, c.remark)
			if err != nil {
				return err
			}
			run, err := c.openRun(ctx, api, r, wish, resume)
			if err != nil {
				return err
			}
			if run.MandateID == "" {
				if err := c.grantRun(ctx, api, r, wish, &run); err != nil {
					return err
				}
			}
			view, err := r.Pursue(ctx, &run)
			if err != nil {
				return err
			}
			return c.print(view, func(p *page) {
				p.line("")
				p.run(view)
			})
		}),
	}
	flagOnce(command, &wish.Max, "max", "agree, without being asked, to a plan that costs at most this `amount`")
	flagOnce(command, &wish.Asset, "asset", "the `symbol` of the token to pay in (default: USDC)")
	flagOnce(command, &wish.Network, "network", "the `name` of the network, if several have the token")
	flagOnce(command, &resume, "resume", "go on with the open run of this `id`")
	return c.signingFlags(command)
}

// remark writes a line of progress. A run does not stop because nobody is reading.
func (c *cli) remark(line string) { _ = c.say(func(p *page) { p.row(line) }) }

func (c *cli) mayAgree(wish runner.Wish) error {
	if wish.Max == "" && !c.interactive() {
		return usagef("nobody can be asked to agree to the price here: pass --max AMOUNT")
	}
	return nil
}

// openRun takes up the run with an id or with the same goal, and otherwise plans a new one.
func (c *cli) openRun(ctx context.Context, api *client.Client, r *runner.Runner, wish runner.Wish, id string) (run desk.RunCheckpoint, err error) {
	if id == "" {
		if err := c.mayAgree(wish); err != nil {
			return run, err
		}
		open, err := api.Runs(ctx, desk.RunSearch{OpenGoal: wish.Goal})
		if err != nil {
			return run, err
		}
		if len(open.Items) == 0 {
			c.remark("Planning. Nothing is paid until you agree.")
			plan, err := r.Plan(ctx, wish)
			if err != nil {
				return run, err
			}
			return api.StartRun(ctx, plan)
		}
		id = open.Items[0].ID
		c.remark(fmt.Sprintf("%s, from %s, has this goal and did not end. To start afresh instead, first run `mandate runs end %[1]s`.", id, open.Items[0].StartedAt))
	}
	if run, err = api.ResumeRun(ctx, id); err != nil {
		return run, err
	}
	if err := wish.Allows(&run.Plan); err != nil {
		return run, fmt.Errorf("%s stays open: %w", run.ID, err)
	}
	c.remark(fmt.Sprintf("Going on with %s after %s. Nothing is paid again.", run.ID, counted(len(run.Turns), "turn")))
	return run, nil
}

// grantRun shows the plan and its mandate, and has the owner agree and sign.
func (c *cli) grantRun(ctx context.Context, api *client.Client, r *runner.Runner, wish runner.Wish, run *desk.RunCheckpoint) error {
	needsKeys := func(draft desk.Draft) error {
		return domain.Errorf(domain.SignatureRequired, "the mandate of %s needs more owner keys: run `mandate owner sign %s --key FILE`, then `mandate run --resume %[1]s`", run.ID, changeID(draft.Authorization))
	}
	waiting, err := api.Waiting(ctx)
	if err != nil {
		return r.Abandon(ctx, run.ID, err)
	}
	// A second mandate would double the cap.
	if i := slices.IndexFunc(waiting, func(d desk.Draft) bool { return d.Change.Grant != nil && d.Change.Grant.Agent == run.ID }); i >= 0 {
		return needsKeys(waiting[i])
	}
	if err := c.mayAgree(wish); err != nil {
		return err
	}
	draft, err := api.ProposeGrant(ctx, r.Terms(run))
	if err != nil {
		return r.Abandon(ctx, run.ID, err)
	}
	c.yes = wish.Max != ""
	total := run.Plan.Asset.Format(run.Plan.Cap())
	outcome, err := c.consent(ctx, api, draft, "Spend up to "+total+"?", func(p *page) {
		p.line("The plan of %s:", run.ID)
		for _, call := range run.Plan.Calls {
			p.row("", run.Plan.Asset.Format(call.Price), call.Tool, call.Method+" "+call.URL, call.Arguments)
		}
		p.row("", total, "in total")
		p.line("The model may change the calls, within this mandate:")
		p.lines(draft.Change.Describe())
	})
	switch {
	case err != nil:
		return r.Abandon(ctx, run.ID, err)
	case outcome.KeysMissing > 0:
		return needsKeys(draft)
	}
	return nil
}
