package facilitator

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// reason is why a payment is refused, in the words of the official SDK where it has them.
type reason string

const (
	invalidPayload        reason = "invalid_payload"
	invalidRequirements   reason = "invalid_payment_requirements"
	invalidVersion        reason = "invalid_x402_version"
	invalidNetwork        reason = "invalid_network"
	unsupportedScheme     reason = "unsupported_scheme"
	networkMismatch       reason = "invalid_exact_evm_network_mismatch"
	nameMismatch          reason = "invalid_exact_evm_token_name_mismatch"
	versionMismatch       reason = "invalid_exact_evm_token_version_mismatch"
	badSignature          reason = "invalid_exact_evm_signature"
	recipientMismatch     reason = "invalid_exact_evm_recipient_mismatch"
	valueMismatch         reason = "invalid_exact_evm_payload_authorization_value_mismatch"
	notYetValid           reason = "invalid_exact_evm_payload_authorization_valid_after"
	noLongerValid         reason = "invalid_exact_evm_payload_authorization_valid_before"
	insufficientBalance   reason = "invalid_exact_evm_insufficient_balance"
	nonceUsed             reason = "invalid_exact_evm_nonce_already_used"
	simulationFailed      reason = "invalid_exact_evm_transaction_simulation_failed"
	transactionFailed     reason = "invalid_exact_evm_transaction_failed"
	transferMismatch      reason = "invalid_exact_evm_transfer_event_mismatch"
	settlementPending     reason = "settlement_pending"
	unexpectedVerifyError reason = "unexpected_verify_error"
	unexpectedSettleError reason = "unexpected_settle_error"
)

// refusal is a no. One about the payment comes with HTTP 200, as from the official facilitator.
type refusal struct {
	status  int
	reason  reason
	message string
}

func refuse(why reason, format string, args ...any) *refusal {
	return &refusal{status: http.StatusOK, reason: why, message: fmt.Sprintf(format, args...)}
}

func (r *refusal) with(status int) *refusal {
	r.status = status
	return r
}

// usedVoucher is what USDC reverts with for a voucher that somebody else has had paid.
const usedVoucher = "authorization is used"

// refusalOf translates the desk's error. Callers may be strangers, so the facilitator's own troubles
// go to its log, and they learn only the code.
func (f *Facilitator) refusalOf(err error, unexpected reason) *refusal {
	cause := domain.AsError(err)
	switch cause.Code {
	case domain.IDConflict:
		return refuse(nonceUsed, "a voucher with this nonce has been settled, or is being settled")
	case domain.PlanExpired:
		return refuse(noLongerValid, "%s", cause.Message)
	case domain.InsufficientBalance:
		return refuse(insufficientBalance, "%s", cause.Message)
	case domain.RecipientNotAllowed:
		return refuse(invalidRequirements, "this facilitator does not settle payments to that payee")
	case domain.SimulationFailed:
		if strings.Contains(cause.Message, usedVoucher) {
			return refuse(nonceUsed, "%s", cause.Message)
		}
		return refuse(simulationFailed, "%s", cause.Message)
	}
	f.warnings.Do(func() { f.Logger.Warn("the facilitator cannot settle", "code", cause.Code, "cause", cause.Message) })
	return refuse(unexpected, "the facilitator cannot settle now (%s)", cause.Code).with(http.StatusServiceUnavailable)
}
