package projections

import (
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// lookAlikeKey groups addresses by the first and last four hex digits, which is all that wallets
// show and so what a forger matches.
func lookAlikeKey(a domain.Address) key { return keyOf(rowContact).bytes(a[:2]).bytes(a[18:]) }

func (s *state) Contact(address domain.Address) desk.Contact {
	contact := s.contacts.value(s.batch, address)
	contact.Address = address
	return contact
}

func (s *state) HasPaid(address domain.Address) bool { return s.Contact(address).Paid }

func (s *state) editContact(address domain.Address, change func(*desk.Contact)) {
	before := s.contacts.value(s.batch, address)
	after := before
	after.Address = address
	if change(&after); after != before {
		*s.contacts.edit(s.batch, address) = after
	}
}

func (s *state) LookAlikes(address domain.Address) (others []desk.Contact) {
	const most = 3
	for _, row := range s.batch.Ascend(lookAlikeKey(address), lookAlikeKey(address).end()) {
		if contact := decode[desk.Contact](row); contact.Address != address {
			if others = append(others, *contact); len(others) == most {
				break
			}
		}
	}
	return others
}

func (s *state) AddressBook() (book []domain.Recipient) {
	for row, name := range s.batch.Ascend(keyOf(rowBook), keyOf(rowBook).end()) {
		book = append(book, domain.Recipient{Address: domain.Address(row[1:]), Name: string(name)})
	}
	return book
}

func (s *state) foldContact(entry domain.Recipient) {
	s.editContact(entry.Address, func(c *desk.Contact) { c.Name = entry.Name })
	if row := keyOf(rowBook).bytes(entry.Address[:]); entry.Name == "" {
		s.batch.Delete(row)
	} else {
		s.batch.Set(row, []byte(entry.Name))
	}
}
