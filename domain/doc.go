// Package domain holds Mandate's values, events, rules and transitions.
// It is pure: time, randomness and everything read from outside arrive as arguments.
package domain
