package plans

import "github.com/mandate-desk/mandate/domain"

// transfers makes one independent step of each line.
func transfers(intent *domain.Transfers, sender domain.Address, facts *domain.Facts) []domain.Step {
	steps := make([]domain.Step, len(intent.Lines))
	for i, line := range intent.Lines {
		steps[i] = transfer(i, sender, line.To, domain.Sum{Asset: intent.Asset, Amount: line.Amount}, facts)
		steps[i].Reference = line.Reference
	}
	return steps
}
