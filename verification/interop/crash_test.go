package interop

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/agent"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

// A killed process keeps what it wrote without syncing, so the journal's own tests cover power cuts.
func TestKillUnderLoadLosesNothingThatWasAcknowledged(t *testing.T) {
	d, token, _ := deskWithMandate(t, desk.AssetTerms{Total: "1000", AutoApprove: "1"})
	paid := 0
	for round := range 4 {
		told := payUntilKilled(t, d, token, round, 100+37*round)
		d.Run("journal", "verify")
		d.Run("journal", "replay")
		d.Start()
		client := d.Connect(token)
		for id, before := range told {
			after, err := client.GetReceipt(t.Context(), id, 0)
			if before.Status != "" && (err != nil || after.PlanHash != before.PlanHash || after.Status != before.Status && after.Status != domain.Completed) {
				t.Fatalf("%s was acknowledged as %s, and is now %q (%v)", id, before.Status, after.Status, err)
			}
			// Whatever was cut short is repeated under its id, as an agent is told to do.
			if before.Status != domain.Completed {
				must(t, pay(t.Context(), client, id, func(desk.Receipt) {}))
			}
		}
		paid += len(told)
		wantHolding(t, d, domain.NewAmount(uint64(100_000-paid)).Format(2), "0")
	}
	d.Stop()
	d.Run("journal", "verify")
	d.Run("journal", "replay")
}

// payUntilKilled has 16 clients pay, and kills the desk after so many replies. It returns the last
// reply about every operation that was attempted, which is empty if none came.
func payUntilKilled(t *testing.T, d *harness.Desk, token string, round, replies int) map[string]desk.Receipt {
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		told    = map[string]desk.Receipt{}
	)
	loaded, kill := context.WithTimeout(t.Context(), harness.Patience)
	defer kill()
	for worker := range 16 {
		client := d.Connect(token)
		running.Go(func() {
			for n := 0; ; n++ {
				id := fmt.Sprintf("op-%d-%d-%d", round, worker, n)
				var last desk.Receipt
				err := pay(t.Context(), client, id, func(receipt desk.Receipt) {
					mu.Lock()
					defer mu.Unlock()
					last = receipt
					if replies--; replies == 0 {
						kill()
					}
				})
				mu.Lock()
				told[id] = last
				mu.Unlock()
				if err != nil {
					if loaded.Err() == nil || domain.AsError(err).Code != domain.DeskUnavailable {
						t.Errorf("%s: %v", id, err)
						kill()
					}
					return
				}
			}
		})
	}
	<-loaded.Done()
	d.Kill()
	running.Wait()
	if replies > 0 {
		t.Fatalf("the load stopped %d replies short", replies)
	}
	return told
}

// pay plans and executes 0.01, and reports each reply.
func pay(ctx context.Context, client *agent.Client, id string, heard func(desk.Receipt)) error {
	receipt, err := client.PlanTransfers(ctx, invoice(id, "0.01"))
	if err != nil {
		return err
	}
	heard(receipt)
	if receipt, err = client.ExecuteApprovedPlan(ctx, id, receipt.PlanHash); err != nil {
		return err
	}
	if heard(receipt); receipt.Status != domain.Completed {
		return fmt.Errorf("it is %s: %s", receipt.Status, receipt.Next)
	}
	return nil
}

func TestASecondDeskOnOneFolderIsRefused(t *testing.T) {
	d := harness.Start(t)
	second := harness.Run(t, "serve", "--data", d.Dir, "--listen", "127.0.0.1:0")
	if second.Status != 1 || !strings.Contains(second.Stderr, "already") || !strings.Contains(second.Stderr, d.Dir) {
		t.Errorf("the second desk ended with %+v", second)
	}
	d.Run("status") // the first is still the one that commands find
}
