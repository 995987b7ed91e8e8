package verification

import (
	"encoding/hex"

	"github.com/mandate-desk/mandate/domain"
)

// ChangeID names a change by the start of the digest that is signed, so the name pins the contents.
// It is empty for a change that needs no signature.
func ChangeID(a *domain.Authorization) string {
	if a == nil {
		return ""
	}
	digest, err := Digest(a)
	if err != nil {
		return ""
	}
	return hex.EncodeToString(digest[:10])
}
