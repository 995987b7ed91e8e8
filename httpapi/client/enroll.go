package client

import (
	"context"
	"net/http"
	"slices"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// OfferedPasskeys lists the passkeys made through an enroll link that no owner key has confirmed.
func (c *Client) OfferedPasskeys(ctx context.Context) ([]domain.OwnerKey, error) {
	return Call[[]domain.OwnerKey](ctx, c, http.MethodGet, "/passkeys/offered", nil)
}

// ProposePasskey drafts the addition of a passkey, and checks that the draft holds exactly that key.
func (c *Client) ProposePasskey(ctx context.Context, key domain.OwnerKey) (desk.Draft, error) {
	return c.propose(ctx, "passkey", key, func(change *domain.Change) bool {
		return change.Owners != nil && slices.ContainsFunc(change.Owners.Keys, func(listed domain.OwnerKey) bool {
			return listed.ID() == key.ID() && listed.Origin == key.Origin && slices.Equal(listed.PublicKey, key.PublicKey)
		})
	})
}
