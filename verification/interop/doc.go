// Package interop tests the real binary as a process, and against other people's clients.
// The tests with the e2e tag need `npm ci` in this folder.
package interop
