package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

func (c *cli) replayCommand() *cobra.Command {
	var (
		until           uint64
		rebuild, signer bool
	)
	command := &cobra.Command{
		Use: "replay", Short: "Rebuild balances, budgets and indexes from the events, and compare them with the stored ones",
		Example: "  mandate journal replay\n  mandate journal replay --until 120",
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("until") && until == 0 {
				return usagef("records are counted from 1")
			}
			ctx := command.Context()
			return c.withJournal(ctx, signer, func(source journalSource) error {
				switch {
				case until > 0:
					return source.records(ctx, func(records audit.Records) error { return c.replayUntil(ctx, records, until) })
				case rebuild && source.api != nil:
					return domain.Errorf(domain.WrongState, "stop the desk first: it is using the projections")
				}
				return source.whole(ctx, func(j *journal.Journal) error { return c.replayAll(ctx, j, rebuild) })
			})
		},
	}
	command.Flags().Uint64Var(&until, "until", 0, "show the state just after the record with this `seq`")
	command.Flags().BoolVar(&rebuild, "rebuild", false, "replace the stored projections if they differ; the desk must be stopped")
	signerJournalFlag(command, &signer)
	command.MarkFlagsMutuallyExclusive("until", "rebuild")
	return command
}

func (c *cli) replayAll(ctx context.Context, j *journal.Journal, rebuild bool) error {
	driver.SpaceOutCollections()
	comparison, err := audit.Compare(ctx, j)
	if err != nil {
		return err
	}
	var differ error
	if rebuild = rebuild && comparison.Differing > 0; rebuild {
		if err := audit.Rebuild(j); err != nil {
			return err
		}
	} else if comparison.Differing > 0 {
		differ = errors.New("the stored projections differ from what the events imply: stop the desk, and run this again with --rebuild")
	}
	return errors.Join(differ, c.print(struct {
		OK      bool `json:"ok"`
		Rebuilt bool `json:"rebuilt"`
		audit.Comparison
	}{differ == nil, rebuild, comparison}, func(p *page) {
		p.line("Replayed %d records. Rows that differ from the stored ones: %d.", comparison.Head.Seq, comparison.Differing)
		for _, difference := range comparison.Differences {
			p.line("  %s", difference)
		}
		if more := comparison.Differing - len(comparison.Differences); more > 0 {
			p.line("  and %d more", more)
		}
		if rebuild {
			p.line("The projections were rebuilt from the events.")
		}
	}))
}

func (c *cli) replayUntil(ctx context.Context, records audit.Records, until uint64) error {
	then, err := audit.StateAt(ctx, records, until)
	if err != nil {
		return err
	}
	return c.print(then, func(p *page) {
		p.line("After record %d, at %s:", then.Head.Seq, then.Time)
		if then.Frozen {
			p.line("The desk was frozen.")
		}
		for _, holding := range then.Balances {
			p.line("The synthetic ledger had %s %s, of which %s was held.", holding.Balance, holding.Asset, holding.Held)
		}
		for _, mandate := range then.Mandates {
			p.line("")
			p.line("Mandate %s of %s, version %d: %s", mandate.ID, mandate.Agent, mandate.Version, mandate.Status)
			for _, asset := range mandate.Assets {
				showLimitFigures(p, asset.Limits)
			}
			showLimitFigures(p, mandate.Gas)
		}
		p.line("")
		p.line("Open operations: %d", len(then.Open))
		for _, op := range then.Open {
			p.row("  "+string(domain.KeyOf(op.Agent, op.OperationID)), string(op.Status), op.Summary)
		}
	})
}

func showLimitFigures(p *page, limits []desk.LimitView) {
	for _, limit := range limits {
		p.row("  "+limit.Limit+" "+limit.Asset+" "+limit.Per, limit.Spent+" spent", limit.Held+" held", limit.Left+" left")
	}
}
