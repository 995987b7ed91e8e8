package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/httpapi/client"
)

func (c *cli) exportCommand() *cobra.Command {
	var period client.Period
	command := &cobra.Command{
		Use: "export", Short: "Write a period's statement as CSV, for an accountant",
		Long:    "Write a period's payments, withdrawals, fees and other balance changes as CSV on standard output,\nbetween the opening and closing balance of each asset. The default is the current month in UTC.",
		Example: "  mandate export --month 2026-11 > 2026-11.csv\n  mandate export --from 2026-01-01 --to 2026-03-31 --timezone Europe/Berlin",
		RunE: c.withDesk(func(ctx context.Context, api *client.Client, _ []string) error {
			return api.Statement(ctx, period, os.Stdout)
		}),
	}
	periodFlags(command, &period)
	return command
}

func periodFlags(command *cobra.Command, period *client.Period) {
	flags := command.Flags()
	flags.StringVar(&period.Month, "month", "", "a `month`, such as 2026-11")
	flags.StringVar(&period.From, "from", "", "the first `date`, a time, or a duration before now")
	flags.StringVar(&period.To, "to", "", "the last `date`, or the time before which to stop (default: today)")
	flags.StringVar(&period.Timezone, "timezone", "", "the `zone` of dates, such as Europe/Berlin (default: UTC)")
	command.MarkFlagsMutuallyExclusive("month", "from")
	command.MarkFlagsMutuallyExclusive("month", "to")
}
