package evm

import (
	"context"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// tip is the sources' median suggestion. Of two it takes the higher, but no more than twice the
// lower or a tenth of the base fee, so that one source can make it neither absurd nor zero.
func (r *Rail) tip(ctx context.Context, b *block) (domain.Amount, error) {
	return r.amounts.get(ctx, key("tip", b.Hash), func(ctx context.Context) (domain.Amount, error) {
		answers := gather(ctx, r, func(ctx context.Context, s *source) (domain.Amount, error) {
			tip, err := read[quantity](ctx, s, "eth_maxPriorityFeePerGas")
			return tip.amount(), err
		}, twoAnswered)
		if !twoAnswered(answers) {
			return domain.Amount{}, shortfall("the going tip", answers)
		}
		tips := slices.SortedFunc(slices.Values(values(answers)), domain.Amount.Cmp)
		lower, higher := tips[(len(tips)-1)/2], tips[len(tips)/2]
		return higher.Min(lower.Scale(2, 1).Max(b.BaseFee.Scale(1, 10))), nil
	})
}

// gasPriceOracle is the predeploy that prices data on an OP-stack rollup.
var gasPriceOracle = domain.Address{0: 0x42, 19: 0x0f}

const (
	// envelopeSize bounds an unsigned EIP-1559 transaction without its data.
	envelopeSize = 128
	// gasStep rounds gas up, so that like transfers share one question to the oracle.
	gasStep = 50_000
)

// dataFee bounds what a rollup charges outside the fee cap: the L1 data fee and the operator fee.
func (r *Rail) dataFee(ctx context.Context, m message, gas uint64, b *block) (domain.Amount, error) {
	if !r.network.Rollup {
		return domain.Amount{}, nil
	}
	ask := func(signature string, argument uint64) (domain.Amount, bool, error) {
		return r.view(ctx, "the rollup's fees", gasPriceOracle, calldata(signature, domain.NewAmount(argument).Bytes32()), b.Hash)
	}
	data, answered, err := ask("getL1FeeUpperBound(uint256)", uint64(envelopeSize+len(m.Data)))
	if err != nil {
		return data, err
	}
	if !answered {
		return data, domain.Invalidf("%s is configured as an OP-stack rollup, but has no gas price oracle at %s", r.network.Name, gasPriceOracle)
	}
	// An oracle that lacks this function is older than the operator fee.
	operator, _, err := ask("getOperatorFee(uint256)", (gas/gasStep+1)*gasStep)
	return data.Add(operator), err
}

// rollupCharges are the fields that an OP-stack rollup adds to a receipt.
type rollupCharges struct {
	L1Fee, OperatorFeeScalar, OperatorFeeConstant quantity
	// DAFootprintGasScalar marks the Jovian upgrade, which changed the unit of the operator's scalar.
	DAFootprintGasScalar *quantity
}

func (c rollupCharges) total(gasUsed domain.Amount) domain.Amount {
	operator := gasUsed.Mul(c.OperatorFeeScalar.amount())
	if c.DAFootprintGasScalar != nil {
		operator = operator.Scale(100, 1)
	} else {
		operator = operator.Div(domain.NewAmount(1_000_000))
	}
	return c.L1Fee.amount().Add(operator).Add(c.OperatorFeeConstant.amount())
}
