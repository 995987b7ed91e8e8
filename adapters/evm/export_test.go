package evm

import "github.com/mandate-desk/mandate/domain"

// Unused is the address that the rail estimates fresh gas against.
func (r *Rail) Unused() domain.Address { return r.unused }
