// Package purchases tests buying from the web with the real desk and signer as processes, on a devnet.
package purchases
