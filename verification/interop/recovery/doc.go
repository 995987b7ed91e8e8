// Package recovery holds only tests. They run the real desk and signer through faults and crashes,
// and judge every payment by the chain's balances.
package recovery
