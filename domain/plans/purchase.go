package plans

import "github.com/mandate-desk/mandate/domain"

// purchase is one voucher. The seller's side pays the gas, so it has no fees.
func purchase(intent *domain.Purchase, sender domain.Address) []domain.Step {
	seconds := min(max(intent.Seconds, domain.MinVoucherSeconds), domain.MaxVoucherSeconds)
	return []domain.Step{{
		Rail: domain.RailX402, Sender: sender,
		Action: domain.Action{Kind: domain.ActionPurchase, Asset: intent.Asset, To: intent.Payee, Amount: intent.Price, Resource: new(intent.Resource)},
		Late:   []domain.LateInput{{Name: domain.LateLifetime, AtMost: domain.NewAmount(uint64(seconds))}},
	}}
}

// settlement is one transaction that moves the voucher's money, and none of the sender's but fees.
func settlement(intent *domain.Settlement, sender domain.Address, facts *domain.Facts) []domain.Step {
	step := transfer(0, sender, intent.Voucher.To, domain.Sum{Asset: intent.Asset, Amount: intent.Voucher.Value}, facts)
	step.Action.Kind, step.Action.Voucher = domain.ActionSettle, new(intent.Voucher)
	return []domain.Step{step}
}
