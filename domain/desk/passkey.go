package desk

import "github.com/mandate-desk/mandate/domain"

// ProposePasskey drafts the addition of a passkey that a browser has made.
func (d *Desk) ProposePasskey(key domain.OwnerKey) (Draft, error) {
	return d.ProposeOwners(func(owners *domain.Owners) error {
		if key.Kind != domain.KeyPasskey {
			return domain.Invalidf("key %s is not a passkey", domain.Quote(key.Name))
		}
		owners.Keys = append(owners.Keys, key)
		_, err := readName(key.Name)
		return err
	})
}
