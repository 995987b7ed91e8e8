// Package setup tests `mandate setup` with the real binary, on a devnet.
package setup
