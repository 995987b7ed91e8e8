// Package plans turns an intent and the facts read for it into steps. Desk and signer run the same
// planners, so the signer never has to believe a step that it is shown.
package plans

import "github.com/mandate-desk/mandate/domain"

// Steps plans an intent for a sender. Without facts it gives a draft that has no fees yet.
func Steps(intent domain.Intent, sender domain.Address, facts *domain.Facts) ([]domain.Step, error) {
	var steps []domain.Step
	switch intent { // with two members set, it equals none of these
	case domain.Intent{}:
	case domain.Intent{Transfers: intent.Transfers}:
		steps = transfers(intent.Transfers, sender, facts)
	case domain.Intent{Withdrawal: intent.Withdrawal}:
		steps = withdrawal(intent.Withdrawal, sender, facts)
	case domain.Intent{Purchase: intent.Purchase}:
		steps = purchase(intent.Purchase, sender)
	case domain.Intent{Settlement: intent.Settlement}:
		steps = settlement(intent.Settlement, sender, facts)
	}
	if len(steps) == 0 {
		return nil, domain.Invalidf("the request moves nothing")
	}
	for i := range steps {
		if err := sound(&steps[i], steps[0].Network()); err != nil {
			return nil, domain.Invalidf("line %d: %v", i+1, err)
		}
	}
	return steps, nil
}

func sound(step *domain.Step, network string) error {
	switch action := step.Action; {
	case step.Network() != network:
		return domain.Invalidf("a plan runs on one network")
	case action.Amount.IsZero():
		return domain.Invalidf("there is no %s to move", action.Asset.Symbol)
	case action.To.IsZero():
		return nil // a name that no mandate resolves, or a seller that was never asked: the rules deny it
	case action.Kind != domain.ActionTransfer && (action.Asset.Native() || action.Asset.Simulated()):
		return domain.Invalidf("%s cannot be paid by voucher", action.Asset.Symbol)
	case action.Voucher != nil && (len(action.Voucher.Signature) != domain.SignatureLength || action.Voucher.From == step.Sender):
		return domain.Invalidf("the voucher is not somebody else's, with a plain signature")
	case action.To == step.Payer():
		return domain.Invalidf("%s is the payer's own wallet", action.To)
	case action.To == action.Asset.Address:
		return domain.Invalidf("%s is the %s token itself, which would keep the money for ever", action.To, action.Asset.Symbol)
	}
	return nil
}

// transfer is step i of a plan, with its fee ceiling once the facts are known.
func transfer(i int, sender, to domain.Address, sum domain.Sum, facts *domain.Facts) domain.Step {
	step := domain.Step{
		Rail:   domain.RailEVM,
		Sender: sender,
		Action: domain.Action{Kind: domain.ActionTransfer, Asset: sum.Asset, To: to, Amount: sum.Amount},
	}
	if sum.Asset.Simulated() {
		step.Rail = domain.RailSynthetic
	} else if facts != nil {
		step = step.WithFees(facts, facts.Trial(i))
	}
	return step
}
