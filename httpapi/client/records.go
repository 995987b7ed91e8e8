package client

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Period is a month, or from and to. The zero Period is the current month in UTC.
type Period struct {
	Month    string `query:"month" doc:"Such as 2026-11; the default is the current month"`
	From     string `query:"from" doc:"Instead of a month: a date, a time, or a duration before now"`
	To       string `query:"to" doc:"A date, which is included, or a time, which is not; the default is the end of today"`
	Timezone string `query:"timezone" doc:"IANA name; the default is UTC"`
}

func (p Period) on(path string) string {
	return WithQuery(path, "month", p.Month, "from", p.From, "to", p.To, "timezone", p.Timezone)
}

// Backtest says what other limits would have done to an agent's past requests.
func (c *Client) Backtest(ctx context.Context, request desk.BacktestRequest) (desk.Backtest, error) {
	return Call[desk.Backtest](ctx, c, http.MethodPost, "/backtests", request)
}

// Doctor checks the desk and what it depends on.
func (c *Client) Doctor(ctx context.Context) ([]desk.Finding, error) {
	return Call[[]desk.Finding](ctx, c, http.MethodGet, "/doctor", nil)
}

// Statement writes a period's statement to w as CSV. A nil error means that it is whole.
func (c *Client) Statement(ctx context.Context, period Period, w io.Writer) error {
	return c.download(ctx, period.on("/statement"), w)
}

// Evidence writes an operation's evidence to w as a zip archive.
func (c *Client) Evidence(ctx context.Context, key domain.OperationKey, w io.Writer) error {
	return c.download(ctx, OperationPath(key)+"/evidence", w)
}

// PeriodEvidence writes the evidence of every operation in a period's statement to w as a zip archive.
func (c *Client) PeriodEvidence(ctx context.Context, period Period, w io.Writer) error {
	return c.download(ctx, period.on("/evidence"), w)
}

func (c *Client) download(ctx context.Context, path string, w io.Writer) error {
	stream, err := c.Stream(ctx, path)
	if err != nil {
		return err
	}
	defer stream.Close()
	if _, err := io.Copy(w, stream); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}
