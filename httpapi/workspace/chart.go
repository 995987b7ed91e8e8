package workspace

import (
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// A chart's own units. The page stretches it to fit.
const (
	chartHeight = 100
	barPitch    = 10
)

// chart is spend over time as bars, and as a table for those who cannot see them.
type chart struct {
	Asset, Place, Stretch, Peak string
	From, To                    string
	Width                       int
	Bars                        []bar // only the stretches with spend
}

type bar struct {
	X, Y, Height int
	From, Amount string
}

func chartOf(spending desk.Spending) chart {
	var peak domain.Amount
	for _, amount := range spending.Amounts {
		peak = peak.Max(amount)
	}
	start := func(i int) string { return spending.From.Add(time.Duration(i) * spending.Stretch).String() }
	c := chart{
		Asset: spending.Asset.Symbol, Place: spending.Asset.Place(), Stretch: domain.DescribeDuration(spending.Stretch), Peak: spending.Asset.Format(peak),
		From: start(0), To: start(len(spending.Amounts)), Width: barPitch * len(spending.Amounts),
	}
	for i, amount := range spending.Amounts {
		if !amount.IsZero() {
			height := max(int(amount.Mul(domain.NewAmount(chartHeight)).Div(peak).Uint64()), 1)
			c.Bars = append(c.Bars, bar{X: i*barPitch + 1, Y: chartHeight - height, Height: height, From: start(i), Amount: spending.Asset.Format(amount)})
		}
	}
	return c
}
