package domain

import "encoding/base32"

// ConfirmationCode is 40 bits of the key's hash, for a person to compare on two screens.
func (k *OwnerKey) ConfirmationCode() string {
	sum := contentHash("mandate/owner-key/1", k)
	code := base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").EncodeToString(sum[:5]) // no I, L, O or U
	return code[:4] + "-" + code[4:]
}
