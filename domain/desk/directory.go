package desk

import "context"

// Directory finds services that say they take x402 payments, by words in their names and descriptions.
type Directory func(ctx context.Context, words string, limit int) (Listing, error)

// Listing is what a directory found.
type Listing struct {
	Services    []Service `json:"services"`
	Unavailable []string  `json:"unavailable,omitempty" doc:"Networks whose directory did not answer, and why"`
}

// Service is an ERC-8004 identity as an index reports it. Nothing of it has been checked on chain.
type Service struct {
	Network   string        `json:"network"`
	AgentID   string        `json:"agentId"`
	Wallet    string        `json:"wallet,omitempty"`
	Untrusted ServiceClaims `json:"untrusted"`
}

// ServiceClaims are a stranger's own words.
type ServiceClaims struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	URLs        []string `json:"urls,omitempty"`
}
