// Package x402 tests Mandate beside the official x402 packages, on anvil with USDC's real code.
// Its tests need the e2e tag, and `npm ci` in this folder.
package x402
