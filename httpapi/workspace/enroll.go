package workspace

import (
	"crypto/rand"
	"sync/atomic"

	"github.com/mandate-desk/mandate/domain"
)

// enrollment is one link with which a device may offer one passkey. The offer gives no access: the
// key counts once an existing owner key has signed its addition.
type enrollment struct {
	key atomic.Pointer[domain.OwnerKey]
}

// EnrollLink makes a link with which another device offers a passkey, once, within 15 minutes.
func (ws *Workspace) EnrollLink() string {
	token := rand.Text()
	ws.enrollments.put(token, &enrollment{})
	return ws.farURL() + "/enroll/" + token
}

// Offered lists the passkeys made through such links that no owner key has confirmed.
func (ws *Workspace) Offered() (keys []domain.OwnerKey) {
	owners := ws.owners()
	for _, e := range ws.enrollments.values() {
		if key := e.key.Load(); key != nil && owners.Key(key.ID()) == nil {
			keys = append(keys, *key)
		}
	}
	return keys
}

type enrollPage struct {
	Creation  *ceremony
	Path      string
	Code      string
	Confirmed bool
}

func (ws *Workspace) showEnrollment(v *visit) error {
	e, found := ws.enrollments.get(v.r.PathValue("token"))
	if !found {
		return domain.Errorf(domain.NotFound, "this link has expired: `mandate owner enroll` makes a new one")
	}
	key, page := e.key.Load(), enrollPage{Path: v.r.URL.Path}
	switch cookie, _ := v.r.Cookie(v.cookieName("enrolled")); {
	case key == nil:
		page.Creation = v.creation()
	case cookie == nil || cookie.Value != key.ConfirmationCode():
		// Showing the code to a second device would let its owner confirm the first one's key.
		return errEnrolledElsewhere
	default:
		page.Code, page.Confirmed = key.ConfirmationCode(), ws.hasKey(key.ID())
	}
	v.session = nil
	return v.show("enroll", "Add a passkey", page)
}

var errEnrolledElsewhere = domain.Errorf(domain.Unauthorized, "another browser has used this link: unless that was you, do not confirm its key, and make a new link")

func (ws *Workspace) enroll(v *visit) error {
	e, found := ws.enrollments.get(v.r.PathValue("token"))
	if !found {
		return ws.showEnrollment(v)
	}
	key, err := ws.newPasskey(v)
	if err == nil {
		_, err = ws.Desk.ProposePasskey(key) // so that the device hears of a refusal
	}
	if err != nil {
		return v.again(err, ws.showEnrollment)
	}
	if !e.key.CompareAndSwap(nil, &key) {
		return errEnrolledElsewhere
	}
	v.setCookie("enrolled", key.ConfirmationCode(), linkLifetime)
	return v.redirect(v.r.URL.Path)
}

func (ws *Workspace) confirmPasskey(v *visit) error {
	for _, key := range ws.Offered() {
		if key.ConfirmationCode() == v.field("code") {
			draft, err := ws.Desk.ProposePasskey(key)
			return ws.offerKeys(v, draft, err)
		}
	}
	return v.again(domain.Errorf(domain.NotFound, "that passkey no longer waits: enroll the device again"), ws.showKeys)
}
