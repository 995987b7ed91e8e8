package domain

import (
	"errors"
	"fmt"
)

// Code names a refusal or a denial. Scripts and agents match on it.
type Code string

// Codes of errors: the call changed nothing.
const (
	InvalidInput            Code = "INVALID_INPUT"
	NotFound                Code = "NOT_FOUND"
	IDConflict              Code = "ID_CONFLICT"
	NotApproved             Code = "NOT_APPROVED"
	PlanChanged             Code = "PLAN_CHANGED"
	WrongState              Code = "WRONG_STATE"
	LimitExceeded           Code = "LIMIT_EXCEEDED"
	Unauthorized            Code = "UNAUTHORIZED"
	SignatureRequired       Code = "SIGNATURE_REQUIRED"
	SigningRouteUnavailable Code = "SIGNING_ROUTE_UNAVAILABLE"
	CodeIdentityMismatch    Code = "CODE_IDENTITY_MISMATCH"
	SourceUnavailable       Code = "SOURCE_UNAVAILABLE"
	DeskUnavailable         Code = "DESK_UNAVAILABLE"
	OutcomeUnknown          Code = "OUTCOME_UNKNOWN"
	NoUsableOffer           Code = "NO_USABLE_OFFER"
	SellerUnavailable       Code = "SELLER_UNAVAILABLE"
	Internal                Code = "INTERNAL"
)

// Error is a refusal whose message names the cause and, where there is one, the remedy.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf makes an InvalidInput error.
func Invalidf(format string, args ...any) error { return Errorf(InvalidInput, format, args...) }

// AsError gives any error a code, keeping the context that wrapping added to its message.
func AsError(err error) *Error {
	code := Internal
	if known, ok := errors.AsType[*Error](err); ok {
		code = known.Code
	}
	return &Error{Code: code, Message: err.Error()}
}
