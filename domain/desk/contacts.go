package desk

import (
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// NameContact enters an address in the address book or, with an empty name, takes it out. The book
// only names addresses; it permits nothing.
func (d *Desk) NameContact(addressText, nameText string) (domain.Recipient, error) {
	address, err := domain.ParseAddress(addressText)
	if err != nil {
		return domain.Recipient{}, err
	}
	name, err := readName(nameText)
	if err != nil {
		return domain.Recipient{}, err
	}
	entry := domain.Recipient{Address: address, Name: name}
	return entry, d.Update(domain.Owner, func(t *Txn) error {
		book, before := domain.Grant{Recipients: t.AddressBook()}, t.Contact(address).Name
		switch other, taken := book.Named(name); {
		case before == name:
			return nil
		case taken && other.Address != address:
			return domain.Errorf(domain.IDConflict, "the address book already has %s", other)
		case before == "" && len(book.Recipients) >= domain.MaxRecipients:
			return domain.Errorf(domain.LimitExceeded, "the address book holds at most %d names", domain.MaxRecipients)
		}
		t.Record(&domain.ContactNamed{Recipient: entry})
		return nil
	})
}

// Contacts lists the address book by name.
func (d *Desk) Contacts() []domain.Recipient {
	book := []domain.Recipient{}
	d.Do(domain.Owner, func(t *Txn) { book = append(book, t.AddressBook()...) })
	slices.SortFunc(book, func(a, b domain.Recipient) int {
		return slices.Compare([]rune(domain.FoldText(a.Name)), []rune(domain.FoldText(b.Name)))
	})
	return book
}
