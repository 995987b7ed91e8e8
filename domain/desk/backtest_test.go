package desk_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func trialOf(asset desk.AssetTerms) desk.BacktestRequest {
	return desk.BacktestRequest{Terms: desk.Terms{Agent: "buyer", Assets: []desk.AssetTerms{asset}, To: []string{"Supplier=" + desktest.Supplier}}}
}

func backtestDiffers(t *testing.T, d *desktest.Desk, request desk.BacktestRequest, want ...string) desk.Backtest {
	t.Helper()
	result, err := d.Backtest(request)
	d.Must(err)
	var got []string
	for _, difference := range result.Differences {
		got = append(got, fmt.Sprint(difference.OperationID, " ", difference.Would.Fate, " ", difference.Would.Rule))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	return result
}

func TestBacktestReplaysRequestsAtTheirOwnTimes(t *testing.T) {
	d := desktest.New(t)
	d.Agent("buyer")
	limits := desk.AssetTerms{Asset: "MDT", PerTransfer: "60", Total: "200", AutoApprove: "5"}
	id := d.Grant("buyer", limits, desk.AssetTerms{Asset: "PTS", Total: "10"})
	pay := func(operation, to, amount string) desk.Receipt {
		receipt, err := d.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{
			OperationID: operation, Asset: "MDT", ExecuteOnApproval: true, Transfers: []desk.TransferLine{{To: to, Amount: domain.AmountText(amount)}},
		})
		d.Must(err)
		return receipt
	}
	d.Approve(pay("a", "Supplier", "30"))
	d.Approve(pay("b", "Supplier", "25"))
	pay("c", "Printer", "1")
	d.Advance(25 * time.Hour)
	d.Approve(pay("d", "Supplier", "26"))
	d.Approve(pay("twin", "Supplier", "26"))
	pay("large", "Supplier", "70")
	_, err := d.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{OperationID: "points", Asset: "PTS", Transfers: []desk.TransferLine{{To: "Supplier", Amount: "1"}}})
	d.Must(err)
	head := d.Status().Head

	mandate, err := d.ShowMandate(id)
	d.Must(err)
	backtestDiffers(t, d, desk.BacktestRequest{Terms: *mandate.Terms, Mandate: id})

	trial := trialOf(desk.AssetTerms{Asset: "MDT", Windows: []string{"24h=52"}, AutoApprove: "30"})
	result := backtestDiffers(t, d, trial, "a unasked ", "b denied WINDOW_LIMIT", "c denied RECIPIENT_NOT_ALLOWED", "d unasked ")
	if got := fmt.Sprint(result.Requests, result.Skipped, result.Would.Unasked.Amounts, result.Would.Asked.Amounts, result.Was.Denied.Amounts); got != "6 1 [56 MDT] [26 MDT] [70 MDT]" {
		t.Error(got)
	}
	trial.Mandate, trial.Since = id, "1h"
	backtestDiffers(t, d, trial, "d unasked ", "points denied NO_MANDATE")
	if d.Status().Head != head {
		t.Error("a backtest recorded something")
	}
}

func TestBacktestSpendsWhatWasRejectedOnlyIfNobodyWouldBeAsked(t *testing.T) {
	d := desktest.New(t)
	d.Agent("buyer")
	d.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "100"})
	d.Request("buyer", "rejected", "Supplier", "10")
	_, err := d.Reject("buyer/rejected", "no")
	d.Must(err)
	d.Pay("buyer", "paid", "Supplier", "11")
	backtestDiffers(t, d, trialOf(desk.AssetTerms{Asset: "MDT", Total: "15"}))
	backtestDiffers(t, d, trialOf(desk.AssetTerms{Asset: "MDT", Total: "15", AutoApprove: "10"}), "rejected unasked ", "paid denied TOTAL_LIMIT")
}

func TestBacktestReadsRequestsThatNoMandateCovered(t *testing.T) {
	d := desktest.New(t)
	d.Agent("buyer")
	d.Request("buyer", "named", "supplier", "2.5")
	d.Request("buyer", "unknown", "Nobody", "1")
	result := backtestDiffers(t, d, trialOf(desk.AssetTerms{Asset: "MDT", Total: "15", AutoApprove: "5"}), "named unasked ")
	if !slices.Equal(result.Would.Unasked.Amounts, []string{"2.5 MDT"}) || result.Would.Denied.Requests != 1 {
		t.Errorf("%+v", result.Would)
	}
}

func backtestHistory(tb testing.TB, requests int) *desktest.Desk {
	d := desktest.New(tb)
	d.Agent("buyer")
	d.Grant("buyer", desk.AssetTerms{Asset: "MDT", Total: "1000", AutoApprove: "5"})
	for i := range requests {
		d.Advance(time.Second)
		d.Pay("buyer", fmt.Sprint("op-", i), "Supplier", fmt.Sprintf("0.%06d", i+1))
	}
	return d
}

func TestBacktestSaysWhenItIsCut(t *testing.T) {
	d, trial := backtestHistory(t, 60), trialOf(desk.AssetTerms{Asset: "MDT", Total: "15", AutoApprove: "5"})
	for limit, want := range map[int]int{50: 50, 60: 60, 0: 60} {
		trial.Limit = limit
		if result := backtestDiffers(t, d, trial); result.Requests != want || result.Cut != (want < 60) {
			t.Errorf("limit %d: %d requests, cut %v", limit, result.Requests, result.Cut)
		}
	}
	trial.Limit = desk.BacktestRequests + 1
	if _, err := d.Backtest(trial); err == nil {
		t.Error("the limit was passed")
	}
}

func BenchmarkBacktest(b *testing.B) {
	d, trial := backtestHistory(b, 3*desk.BacktestRequests), trialOf(desk.AssetTerms{Asset: "MDT", Windows: []string{"24h=1"}})
	for b.Loop() {
		_, err := d.Backtest(trial)
		d.Must(err)
	}
}
