package httpapi

import (
	"bufio"
	"context"
	"io"

	"github.com/mandate-desk/mandate/adapters/doctor"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/verification/evidence"
	"github.com/mandate-desk/mandate/verification/statement"
)

func recordRoutes(a *api) {
	route(a, "POST /backtests", "backtest", "What other limits would have done to an agent's past requests; it changes nothing",
		func(_ context.Context, in *body[desk.BacktestRequest]) (desk.Backtest, error) {
			return a.Desk.Backtest(in.Body)
		})
	route(a, "GET /doctor", "doctor", "Check the desk, the signer and the sources", func(ctx context.Context, _ *none) ([]desk.Finding, error) {
		return doctor.Examine(ctx, doctor.Subject{DataDir: a.DataDir, Desk: a.Desk, Journal: a.Journal}), nil
	})
	stream(a, "GET /statement", "exportStatement", "A period's movements and balances", "text/csv; charset=utf-8",
		a.ofPeriod(func(ctx context.Context, period statement.Period, w io.Writer) error {
			return statement.Write(ctx, w, a.Desk, a.Journal, period)
		}))
	stream(a, "GET /evidence", "exportPeriodEvidence", "Evidence of every operation in a period's statement", "application/zip",
		a.ofPeriod(func(ctx context.Context, period statement.Period, w io.Writer) error {
			return evidence.WritePeriodZip(ctx, w, a.Journal, period.From, period.To)
		}))
	stream(a, "GET /operations/{agent}/{id}/evidence", "exportEvidence", "Evidence of one operation", "application/zip",
		func(_ context.Context, in *OperationPath, w io.Writer) error {
			key, err := in.key()
			if err != nil {
				return err
			}
			return evidence.WriteZip(w, a.Journal, key)
		})
}

func (a *api) ofPeriod(write func(context.Context, statement.Period, io.Writer) error) func(context.Context, *client.Period, io.Writer) error {
	return func(ctx context.Context, in *client.Period, w io.Writer) error {
		period, err := statement.Dates(*in).Period(a.Desk.Clock())
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(w, 64<<10)
		if err := write(ctx, period, out); err != nil {
			return err
		}
		return out.Flush()
	}
}
