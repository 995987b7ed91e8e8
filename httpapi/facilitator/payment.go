package facilitator

import (
	"encoding/json"
	"math/big"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/adapters/x402"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/verification"
)

// market is what is settled on one network.
type market struct {
	network  *domain.Network
	minimums map[domain.Address]domain.Sum // by token
}

func (f *Facilitator) openMarkets() (kinds []x402.Kind, _ error) {
	f.markets = map[uint64]*market{}
	for _, budget := range f.Settings.DailyGas {
		rail, err := f.Desk.Rail(budget.Coin.Network)
		if err != nil {
			return nil, err
		}
		m := &market{network: rail.Network(), minimums: map[domain.Address]domain.Sum{}}
		for _, minimum := range f.Settings.Minimums {
			if minimum.Asset.Network == m.network.Name {
				m.minimums[minimum.Asset.Address] = minimum
			}
		}
		f.markets[m.network.ChainID] = m
		for _, version := range []x402.Version{x402.V2, x402.V1} {
			kinds = append(kinds, x402.Kind{Version: version, Scheme: x402.Exact, Network: version.Network(m.network.ChainID)})
		}
	}
	return kinds, nil
}

// echo is what an answer repeats of its request.
type echo struct{ network, payer string }

// readTerms reads what the seller asks for, if the payment is of that kind.
func readTerms(request *x402.FacilitatorRequest, repeated *echo) (x402.Terms, *refusal) {
	payment := &request.Payment
	wanted, terms, err := x402.ParseEntry(payment.Version, request.Requirements)
	_, known := x402.ParseNetwork(wanted.Network)
	if repeated.network = wanted.Network; !payment.Payload.Authorization.From.IsZero() {
		repeated.payer = payment.Payload.Authorization.From.String()
	}
	paid := x402.Kind{Scheme: payment.Scheme, Network: payment.Network}
	switch method := wanted.Extra.AssetTransferMethod; {
	case payment.Version != x402.V1 && payment.Version != x402.V2:
		return terms, refuse(invalidVersion, "paymentPayload.x402Version is 1 or 2")
	case payment.Version == x402.V2 && json.Unmarshal(payment.Accepted, &paid) != nil:
		return terms, refuse(invalidPayload, "the payment does not say what it has accepted")
	case wanted.Scheme != x402.Exact || paid.Scheme != x402.Exact || method != "" && method != "eip3009":
		return terms, refuse(unsupportedScheme, "only the scheme exact with EIP-3009 is settled")
	case paid.Network != wanted.Network:
		return terms, refuse(networkMismatch, "the payment is for another network than the requirements")
	case !known:
		return terms, refuse(invalidNetwork, "%v", err)
	case err != nil:
		return terms, refuse(invalidRequirements, "%v", err)
	}
	return terms, nil
}

// check runs everything that needs neither the journal nor the chain.
func (f *Facilitator) check(request *x402.FacilitatorRequest, repeated *echo) (s domain.Settlement, _ *refusal) {
	terms, no := readTerms(request, repeated)
	if no != nil {
		return s, no
	}
	m := f.markets[terms.ChainID]
	if m == nil {
		return s, refuse(invalidNetwork, "this facilitator does not serve chain %d", terms.ChainID)
	}
	minimum, served := m.minimums[terms.Domain.Token]
	pinned, _ := m.network.Domain(terms.Domain.Token)
	voucher := request.Payment.Payload.Voucher()
	switch {
	case !served:
		return s, refuse(invalidRequirements, "this facilitator does not settle token %s", terms.Domain.Token)
	case terms.Domain.Name != pinned.Name:
		return s, refuse(nameMismatch, "the token's name is %s", domain.Quote(pinned.Name))
	case terms.Domain.Version != pinned.Version:
		return s, refuse(versionMismatch, "the token's version is %s", domain.Quote(pinned.Version))
	case voucher.To != terms.Payee:
		return s, refuse(recipientMismatch, "the voucher pays %s, not %s", voucher.To, terms.Payee)
	case voucher.Value != terms.Amount:
		return s, refuse(valueMismatch, "the voucher is for %s units, and the price is %s", voucher.Value, terms.Amount)
	case minimum.Amount.Greater(terms.Amount):
		return s, refuse(invalidRequirements, "this facilitator settles no less than %s", minimum.Asset.Format(minimum.Amount))
	case voucher.From == terms.Payee:
		return s, refuse(invalidPayload, "the payer is the payee")
	case voucher.ValidAfter.Greater(domain.NewAmount(uint64(f.Desk.Clock() / 1000))):
		return s, refuse(notYetValid, "the voucher is not valid yet")
	case !signed(&voucher, terms.ChainID, pinned):
		return s, refuse(badSignature, "the payer's key did not make this signature, or it is not 65 bytes with a low s and a v of 27 or 28")
	}
	return domain.Settlement{Asset: minimum.Asset, Voucher: voucher}, nil
}

// signed accepts only the form of a signature that the token does.
func signed(voucher *domain.SignedVoucher, chainID uint64, token domain.TokenDomain) bool {
	signature := voucher.Signature
	signer, err := verification.Recover(voucher.Digest(chainID, token), signature)
	return err == nil && signer == voucher.From &&
		crypto.ValidateSignatureValues(signature[64]-27, new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:64]), true)
}
