package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

func TestEveryLimitCanBeSet(t *testing.T) {
	c := parse(t, `[limits]
body_bytes = 5_000
memo_length = 2
reference_length = 3
transfers_per_plan = 4
open_requests = 5
denials_per_day = 6
transfers_per_day = 7
calls_in_flight = 8
free_disk_bytes = 1_000_000_000
reply_bytes = 20_000
reply_bytes_per_day = 30_000
reply_retention = "2d"
request_lifetime = "1.5 days"`)
	equal(t, c.Limits, domain.Limits{
		BodyBytes: 5000, MemoLength: 2, ReferenceLength: 3, TransfersPerPlan: 4, OpenRequests: 5,
		DenialsPerDay: 6, TransfersPerDay: 7, CallsInFlight: 8, FreeDiskBytes: 1e9, RequestLifetime: 36 * time.Hour, ReplyBytes: 20_000, ReplyBytesPerDay: 30_000, ReplyRetention: 48 * time.Hour,
	})
}

func TestTheLargestPlanThatCanBeConfiguredFitsInARecord(t *testing.T) {
	limits := parse(t, "limits = { memo_length = 10_000, reference_length = 500, transfers_per_plan = 1000 }").Limits
	refused(t, "limits.memo_length = 10_001", "from 1 to")
	refused(t, "limits.reference_length = 501", "from 1 to")
	d := desktest.New(t, func(c *desk.Config) { c.Limits = limits })
	d.Agent("buyer")
	costly := func(length int) string { return strings.Repeat("<", length) } // six bytes each in JSON
	d.GrantTerms(desk.Terms{
		Agent: "buyer", Assets: []desk.AssetTerms{{Asset: "MDT", Total: "1000", PerTransfer: "1"}},
		To: []string{costly(domain.MaxName) + "=" + desktest.Supplier}, Expires: "1d",
	})
	for id, amount := range map[string]domain.AmountText{"duplicates": "1", "denials": "2"} {
		request := desk.TransferRequest{OperationID: id + strings.Repeat("x", 70), Memo: costly(limits.MemoLength)}
		for range limits.TransfersPerPlan {
			request.Transfers = append(request.Transfers, desk.TransferLine{To: desktest.Supplier, Amount: amount, Reference: costly(limits.ReferenceLength)})
		}
		_, err := d.PlanTransfers(t.Context(), "buyer", request)
		d.Must(err)
	}
	for record, err := range d.Journal.Records(1, 0) {
		if d.Must(err); len(record.Data) > journal.MaxDataBytes*3/4 {
			t.Errorf("a %s record of %d bytes leaves too little room for a chain's fields", record.Type, len(record.Data))
		}
	}
}
