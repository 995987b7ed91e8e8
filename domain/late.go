package domain

// LateName names an input whose value is known only at a step's turn.
type LateName string

// The late inputs.
const (
	LateAmount   LateName = "amount"   // how much is moved
	LateFee      LateName = "fee"      // gas limit times fee cap
	LateLifetime LateName = "lifetime" // seconds for which a voucher is valid
)

// LateInput declares a late input and the bound that its value must keep.
type LateInput struct {
	Name   LateName `json:"name"`
	AtMost Amount   `json:"atMost"`
}

// Late holds the values of a step's late inputs for one attempt.
type Late struct {
	Amount Amount `json:"amount,omitzero"`
	Gas    uint64 `json:"gas,omitzero"`
	MaxFee Amount `json:"maxFeePerGas,omitzero"`
	Tip    Amount `json:"maxPriorityFeePerGas,omitzero"`
	Cancel bool   `json:"cancel,omitzero"` // the attempt is a zero self-send that uses up the nonce

	Voucher     Hash   `json:"voucher,omitzero"` // a voucher's nonce
	ValidBefore Time   `json:"validBefore,omitzero"`
	Since       uint64 `json:"since,omitzero"` // a block from before the voucher was signed, where the search for its use starts
}

// MostFee is the most that an attempt can burn under its fee cap.
func (l Late) MostFee() Amount { return NewAmount(l.Gas).Mul(l.MaxFee) }

// Takes reports whether the step declares a late input.
func (s *Step) Takes(name LateName) bool { return !s.bound(name).IsZero() }

// bound is zero for an input that the step does not declare, so no value passes for it.
func (s *Step) bound(name LateName) Amount {
	for _, input := range s.Late {
		if input.Name == name {
			return input.AtMost
		}
	}
	return Amount{}
}

// Moves is what the step moves under these values.
func (s *Step) Moves(late Late) Amount {
	switch {
	case late.Cancel:
		return Amount{}
	case s.Takes(LateAmount):
		return late.Amount
	}
	return s.Action.Amount
}

// CheckLate refuses values beyond the approved bounds, and a replacement that changes more than fees.
func (s *Step) CheckLate(late Late, earlier []Attempt) error {
	switch {
	case !late.Voucher.IsZero() || late.ValidBefore != 0 || late.Since != 0:
		return Errorf(PlanChanged, "a transaction has no voucher")
	case late.Amount.Greater(s.bound(LateAmount)):
		return Errorf(PlanChanged, "the amount is above the approved bound")
	case !late.Cancel && s.Moves(late).IsZero():
		return Errorf(PlanChanged, "the step would move nothing")
	case late.MostFee().Greater(s.feeRoom(late.Cancel)):
		return Errorf(FeeCeiling, "the fee is above the approved ceiling")
	case late.Tip.Greater(late.MaxFee):
		return Errorf(PlanChanged, "the tip is above the fee cap")
	case s.Takes(LateFee) && (late.Gas == 0 || late.MaxFee.IsZero()):
		return Errorf(PlanChanged, "gas and fee must be set")
	case len(earlier) >= attemptLimit(late.Cancel):
		return Errorf(LimitExceeded, "the step has been signed %d times", len(earlier))
	case len(earlier) == 0 && late.Cancel:
		return Errorf(WrongState, "nothing was signed, so there is no nonce to cancel")
	case len(earlier) == 0 || late.Cancel:
		return nil
	}
	if last := earlier[len(earlier)-1].Late; last.Cancel || last.Amount != late.Amount || last.Gas != late.Gas {
		return Errorf(PlanChanged, "a replacement may differ only in its fees")
	}
	return nil
}

func attemptLimit(cancel bool) int {
	if cancel {
		return MaxAttempts
	}
	return MaxAttempts * 3 / 4
}
