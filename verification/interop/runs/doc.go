// Package runs tests `mandate run` with the real binary, signer and devnet. The model is a scripted stand-in.
package runs
