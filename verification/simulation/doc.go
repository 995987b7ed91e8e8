// Package simulation holds only tests. One seed drives the real desk, signer, projections and journal
// against a modelled chain, under crashes, lost messages, lying sources and restores, while a naive
// model checks the promises after every step. The chain, its sources and the spending key are stand-ins.
//
//	go test ./verification/simulation                        a few hundred seeds
//	go test ./verification/simulation -seed 17 -v            one seed, telling its story
//	go test ./verification/simulation -for 20m -timeout 0    fresh seeds for a while
//	go test ./verification/simulation -tags planted          plant bugs, and see each one caught
package simulation
