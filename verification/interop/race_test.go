package interop

import (
	"maps"
	"strconv"
	"sync"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/agent"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

const racers = 64

// race releases one call on each of 64 clients at once, and counts the results by outcome.
func race(t *testing.T, d *harness.Desk, token string, call func(client *agent.Client, id string) (desk.Receipt, error)) map[string]int {
	var (
		running  sync.WaitGroup
		mu       sync.Mutex
		outcomes = map[string]int{}
		start    = make(chan struct{})
	)
	for i := range racers {
		client := d.Connect(token)
		_, err := client.GetContext(t.Context()) // connects beforehand
		must(t, err)
		running.Go(func() {
			<-start
			receipt, err := call(client, "race-"+strconv.Itoa(i))
			outcome := string(receipt.Status)
			switch {
			case err != nil:
				outcome = err.Error()
			case receipt.Reason != nil:
				outcome = string(*receipt.Reason)
			case receipt.Repeated:
				outcome += " again"
			}
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome]++
		})
	}
	close(start)
	running.Wait()
	return outcomes
}

func wantOutcomes(t *testing.T, got, want map[string]int) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("outcomes are %v, want %v", got, want)
	}
}

// 14 payments of 7 fit in 100, and a 15th does not.
var racedLimits = desk.AssetTerms{PerTransfer: "60", Total: "100", AutoApprove: "60"}

func TestRacingClientsHoldNoMoreThanTheTotal(t *testing.T) {
	d, token, _ := deskWithMandate(t, racedLimits)
	wantOutcomes(t, race(t, d, token, func(client *agent.Client, id string) (desk.Receipt, error) {
		return client.PlanTransfers(t.Context(), invoice(id, "7"))
	}), map[string]int{"approved": 14, "TOTAL_LIMIT": 50})
	wantHolding(t, d, "1000", "98")
}

func TestRacingClientsSpendNoMoreThanTheTotal(t *testing.T) {
	d, token, _ := deskWithMandate(t, racedLimits)
	wantOutcomes(t, race(t, d, token, func(client *agent.Client, id string) (desk.Receipt, error) {
		receipt, err := client.PlanTransfers(t.Context(), invoice(id, "7"))
		if err != nil {
			return receipt, err
		}
		seen, err := client.GetContext(t.Context())
		if err != nil {
			return receipt, err
		}
		asset := seen.Mandates[0].Assets[0]
		spent, errSpent := strconv.Atoi(asset.Spent)
		held, errHeld := strconv.Atoi(asset.Held)
		if errSpent != nil || errHeld != nil || spent+held > 100 {
			t.Errorf("in mid-race, %s was spent and %s held", asset.Spent, asset.Held)
		}
		if receipt.Status != domain.Approved {
			return receipt, nil
		}
		return client.ExecuteApprovedPlan(t.Context(), id, receipt.PlanHash)
	}), map[string]int{"completed": 14, "TOTAL_LIMIT": 50})
	wantHolding(t, d, "902", "0")
}

func TestIdenticalCallsAtOncePayOnce(t *testing.T) {
	d, token, _ := deskWithMandate(t, racedLimits)
	wantOutcomes(t, race(t, d, token, func(client *agent.Client, _ string) (desk.Receipt, error) {
		return client.PlanTransfers(t.Context(), invoice("once", "30"))
	}), map[string]int{"approved": 1, "approved again": racers - 1})
	planned, err := d.Connect(token).GetReceipt(t.Context(), "once", 0)
	must(t, err)
	wantOutcomes(t, race(t, d, token, func(client *agent.Client, _ string) (desk.Receipt, error) {
		return client.ExecuteApprovedPlan(t.Context(), "once", planned.PlanHash)
	}), map[string]int{"completed": 1, "completed again": racers - 1})
	wantHolding(t, d, "970", "0")
}
