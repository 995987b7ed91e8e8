package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/verification/audit"
)

func (c *cli) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain AGENT/OPERATION_ID", Short: "Say why an operation was allowed or denied, with the figures at that moment",
		Example: "  mandate explain buyer/invoice-17", Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			key, err := domain.ParseOperationKey(args[0])
			if err != nil {
				return usageError{err}
			}
			var x desk.Explanation
			err = c.withJournal(command.Context(), false, func(source journalSource) (err error) {
				x, err = source.explain(command.Context(), key)
				return err
			})
			if err != nil {
				return err
			}
			return c.print(x, func(p *page) { showExplanation(p, &x) })
		},
	}
}

func (s journalSource) explain(ctx context.Context, key domain.OperationKey) (desk.Explanation, error) {
	if s.api != nil {
		return s.api.Explain(ctx, key)
	}
	books, err := audit.OpenBooks(s.store)
	if err != nil {
		return desk.Explanation{}, err
	}
	return books.Explain(key)
}

func showExplanation(p *page, x *desk.Explanation) {
	p.line("%s is %s.", x.Operation, x.Status)
	p.line("%s", x.Request)
	if x.Memo != "" {
		p.line("The requester's own words: %s", x.Memo)
	}
	p.line("")
	p.line("%s", x.Why)
	for _, violation := range x.Violations {
		where := ""
		if violation.Line > 0 {
			where = " on line " + strconv.Itoa(violation.Line)
		}
		p.line("  %s%s: %s", violation.Code, where, violation.Message)
	}
	for _, duplicate := range x.Duplicates {
		earlier := "was still open"
		if duplicate.Paid {
			earlier = "had been paid"
		}
		p.line("  Line %d repeats %s, which %s.", duplicate.Line, duplicate.Of, earlier)
	}
	p.line("")
	if x.MandateID != "" {
		p.line("At %s, under version %d of mandate %s:", x.DecidedAt, x.MandateVersion, x.MandateID)
	} else {
		p.line("At %s, under no mandate:", x.DecidedAt)
	}
	showLimitFigures(p, x.Limits)
	if balances := strings.Join(x.Balances, " and "); x.Block > 0 {
		p.line("  The wallet had %s in block %d.", balances, x.Block)
	} else if balances != "" {
		p.line("  The wallet had %s.", balances)
	}
	p.line("  The plan's hash was %s.", x.PlanHash)
	p.line("")
	for _, moment := range x.History {
		p.row("#"+strconv.FormatUint(moment.Seq, 10), moment.Time.String(), moment.Actor, moment.Text)
	}
}
