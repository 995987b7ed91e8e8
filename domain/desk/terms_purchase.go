package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/domain"
)

// ReputationTerms ask for ERC-8004 reviews of a payee.
type ReputationTerms struct {
	Reviewers  []string `json:"reviewers" doc:"Addresses whose reviews count"`
	MinReviews int      `json:"minReviews,omitzero" doc:"The default is 1"`
	MinScore   int      `json:"minScore" doc:"The least mean score, from 0 to 100"`
}

func (d *Desk) readPurchaseTerms(grant *domain.Grant, terms Terms) error {
	if len(terms.URLs) > domain.MaxURLs {
		return domain.Errorf(domain.LimitExceeded, "a mandate lists at most %d URL prefixes", domain.MaxURLs)
	}
	for _, text := range terms.URLs {
		prefix, err := domain.ParseURLPrefix(text)
		if err != nil {
			return err
		}
		if !slices.Contains(grant.URLs, prefix) {
			grant.URLs = append(grant.URLs, prefix)
		}
	}
	if len(grant.URLs) > 0 {
		if !slices.ContainsFunc(grant.Allowances, func(a domain.Allowance) bool { return d.domainOf(a.Asset).Name != "" }) {
			return domain.Invalidf("buying from a URL needs a token such as USDC, with eip712_name and eip712_version in mandate.toml")
		}
		grant.Actions = append(grant.Actions, domain.ActionPurchase)
	}
	if policy := strings.ToLower(strings.TrimSpace(terms.Payees)); policy != "any" {
		grant.Payees = domain.PayeePolicy(policy)
	}
	if terms.Reputation == nil {
		return nil
	}
	grant.Reputation = &domain.Reputation{MinReviews: cmp.Or(terms.Reputation.MinReviews, 1), MinScore: terms.Reputation.MinScore}
	for _, text := range terms.Reputation.Reviewers {
		reviewer, err := domain.ParseAddress(text)
		if err != nil {
			return fmt.Errorf("reviewer: %w", err)
		}
		if !slices.Contains(grant.Reputation.Reviewers, reviewer) {
			grant.Reputation.Reviewers = append(grant.Reputation.Reviewers, reviewer)
		}
	}
	return nil
}

func writePurchaseTerms(terms *Terms, grant *domain.Grant) {
	terms.URLs, terms.Payees = slices.Clone(grant.URLs), string(grant.Payees)
	if rule := grant.Reputation; rule != nil {
		terms.Reputation = &ReputationTerms{MinReviews: rule.MinReviews, MinScore: rule.MinScore}
		for _, reviewer := range rule.Reviewers {
			terms.Reputation.Reviewers = append(terms.Reputation.Reviewers, reviewer.String())
		}
	}
}
