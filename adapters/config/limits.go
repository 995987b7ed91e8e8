package config

import (
	"cmp"
	"time"

	"github.com/mandate-desk/mandate/domain"
)

type limitsTable struct {
	BodyBytes        *int64  `toml:"body_bytes"`
	MemoLength       *int64  `toml:"memo_length"`
	ReferenceLength  *int64  `toml:"reference_length"`
	TransfersPerPlan *int64  `toml:"transfers_per_plan"`
	OpenRequests     *int64  `toml:"open_requests"`
	DenialsPerDay    *int64  `toml:"denials_per_day"`
	TransfersPerDay  *int64  `toml:"transfers_per_day"`
	CallsInFlight    *int64  `toml:"calls_in_flight"`
	FreeDiskBytes    *int64  `toml:"free_disk_bytes"`
	RequestLifetime  *string `toml:"request_lifetime"`
	ReplyBytes       *int64  `toml:"reply_bytes"`
	ReplyBytesPerDay *int64  `toml:"reply_bytes_per_day"`
	ReplyRetention   *string `toml:"reply_retention"`
}

// Together these keep the largest plan within one journal record, even if JSON spends six bytes on each character.
const (
	maxMemoLength       = 10_000
	maxReferenceLength  = 500
	maxTransfersPerPlan = 1000
)

func (t limitsTable) limits() (domain.Limits, error) {
	l := domain.DefaultLimits()
	err := cmp.Or(
		setNumber(&l.BodyBytes, "limits.body_bytes", t.BodyBytes, 4<<10, 16<<20),
		setNumber(&l.MemoLength, "limits.memo_length", t.MemoLength, 1, maxMemoLength),
		setNumber(&l.ReferenceLength, "limits.reference_length", t.ReferenceLength, 1, maxReferenceLength),
		setNumber(&l.TransfersPerPlan, "limits.transfers_per_plan", t.TransfersPerPlan, 1, maxTransfersPerPlan),
		setNumber(&l.OpenRequests, "limits.open_requests", t.OpenRequests, 1, 100_000),
		setNumber(&l.DenialsPerDay, "limits.denials_per_day", t.DenialsPerDay, 1, 100_000_000),
		setNumber(&l.TransfersPerDay, "limits.transfers_per_day", t.TransfersPerDay, 1, 100_000_000),
		setNumber(&l.CallsInFlight, "limits.calls_in_flight", t.CallsInFlight, 1, 10_000),
		setNumber(&l.FreeDiskBytes, "limits.free_disk_bytes", t.FreeDiskBytes, 16<<20, 1<<50),
		setDuration(&l.RequestLifetime, "limits.request_lifetime", t.RequestLifetime, time.Second, 365*24*time.Hour),
		setNumber(&l.ReplyBytes, "limits.reply_bytes", t.ReplyBytes, 16<<10, 64<<20),
		setNumber(&l.ReplyBytesPerDay, "limits.reply_bytes_per_day", t.ReplyBytesPerDay, 16<<10, 1<<50),
		setDuration(&l.ReplyRetention, "limits.reply_retention", t.ReplyRetention, time.Hour, 10*365*24*time.Hour),
	)
	return l, err
}
