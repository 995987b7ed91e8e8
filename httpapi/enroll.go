package httpapi

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func enrollRoutes(a *api) {
	route(a, "GET /passkeys/offered", "listOfferedPasskeys", "Passkeys made through an enroll link that no owner key has confirmed", func(context.Context, *none) ([]domain.OwnerKey, error) {
		if a.Offered == nil {
			return nil, errNoWorkspace
		}
		return append([]domain.OwnerKey{}, a.Offered()...), nil
	})
	route(a, "POST /proposals/passkey", "proposePasskey", "Draft the addition of a passkey", func(_ context.Context, in *body[domain.OwnerKey]) (desk.Draft, error) {
		return a.Desk.ProposePasskey(in.Body)
	})
}
