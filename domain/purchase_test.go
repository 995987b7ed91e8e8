package domain

import "testing"

func TestTermsForPurchasesMustMakeSense(t *testing.T) {
	anywhere := []string{AnyURL}
	for cause, grant := range map[string]Grant{
		"not a URL prefix": {URLs: []string{"https://A.example/"}},
		"need a URL":       {Payees: AskFirstTime},
		"any, listed":      {URLs: anywhere, Payees: "some"},
		"none is listed":   {URLs: anywhere, Payees: ListedPayees},
		"reviewers":        {URLs: anywhere, Reputation: &Reputation{MinReviews: 1}},
		"0 to 100":         {URLs: anywhere, Reputation: &Reputation{Reviewers: []Address{{1}}, MinReviews: 1, MinScore: 101}},
	} {
		wantInvalidInput(t, cause, grant.validatePurchases(), cause)
	}
}

type paidBefore struct {
	State
	payee Address
}

func (s paidBefore) HasPaid(address Address) bool { return address == s.payee }

func TestTheOwnerIsAskedAboutUnknownPayees(t *testing.T) {
	listed, old, unknown := Address{1}, Address{2}, Address{3}
	for i, c := range []struct {
		grant        Grant
		payee        Address
		vetted, asks bool
	}{
		{Grant{}, unknown, false, false},
		{Grant{Payees: AskFirstTime}, unknown, false, true},
		{Grant{Payees: AskFirstTime}, old, false, false},
		{Grant{Payees: AskFirstTime, Reputation: &Reputation{}}, listed, false, false},
		{Grant{Reputation: &Reputation{}}, old, false, true},
		{Grant{Reputation: &Reputation{}}, unknown, true, false},
	} {
		c.grant.Recipients = []Recipient{{Address: listed}}
		why := whyAskAbout(paidBefore{payee: old}, &Mandate{Grant: c.grant}, &Action{Kind: ActionPurchase, To: c.payee, Resource: &Resource{Vetted: c.vetted}})
		if (why != "") != c.asks {
			t.Errorf("case %d: got %q", i, why)
		}
	}
}
