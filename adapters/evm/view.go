package evm

import (
	"bytes"
	"context"

	"github.com/mandate-desk/mandate/domain"
)

// View calls a contract at the newest block that two sources share, and returns the output on which
// they agree. A call that reverts is an error; one to an address without code returns nothing.
func (r *Rail) View(ctx context.Context, contract domain.Address, data domain.Bytes) (domain.Bytes, error) {
	about := topic[domain.Bytes]{name: "a call to " + contract.Short(), equal: func(a, b domain.Bytes) bool { return bytes.Equal(a, b) }}
	return atHead(ctx, r, func(h *head) (domain.Bytes, error) {
		return about.agree(ctx, r, func(ctx context.Context, s *source) (domain.Bytes, error) {
			return read[domain.Bytes](ctx, s, "eth_call", message{To: &contract, Data: data}, at(h.Hash))
		})
	})
}
