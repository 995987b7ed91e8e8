package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// purchaseFlags are the terms on which an agent may buy from the web.
type purchaseFlags struct {
	urls, addURLs, removeURLs, reviewers []string
	payees, minReviews, minScore         string
}

func (f *purchaseFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.urls, "url", nil, "a URL `prefix` at which it may buy, or any for every public HTTPS site; repeatable")
	flagOnce(command, &f.payees, "payees", "the `rule` for whom purchases pay: any (the default), listed (only --to) or ask (the first time)")
	command.Flags().StringArrayVar(&f.reviewers, "reviewer", nil, "an `address` whose ERC-8004 reviews a payee needs to be paid unasked; repeatable")
	flagOnce(command, &f.minReviews, "min-reviews", "the least `number` of such reviews (default: 1)")
	flagOnce(command, &f.minScore, "min-score", "their least mean `score`, from 0 to 100; needed with --reviewer")
}

func (f *purchaseFlags) registerEdits(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.addURLs, "add-url", nil, "add a URL `prefix`; repeatable")
	command.Flags().StringArrayVar(&f.removeURLs, "remove-url", nil, "remove a URL `prefix`; repeatable")
}

func onlyNone(values []string) bool { return len(values) == 1 && sameWord(values[0], "none") }

// apply changes what the flags name. With the last URL go the rules for payees.
func (f *purchaseFlags) apply(terms *desk.Terms) error {
	switch {
	case onlyNone(f.urls):
		terms.URLs = nil
	case slices.ContainsFunc(slices.Concat(f.urls, f.addURLs), func(text string) bool { return sameWord(text, "none") }):
		return usagef("--url none ends all purchases, and stands alone")
	case len(f.urls) > 0:
		terms.URLs = slices.Clone(f.urls)
	}
	for _, text := range f.removeURLs {
		prefix, err := domain.ParseURLPrefix(text)
		if err != nil {
			return err
		}
		i := slices.Index(terms.URLs, prefix)
		if i < 0 {
			return domain.Errorf(domain.NotFound, "the mandate has no URL prefix %s", domain.Quote(prefix))
		}
		terms.URLs = slices.Delete(terms.URLs, i, i+1)
	}
	if terms.URLs = append(terms.URLs, f.addURLs...); len(terms.URLs) == 0 {
		terms.Payees, terms.Reputation = "", nil
	}
	terms.Payees = cmp.Or(f.payees, terms.Payees)
	return f.applyReputation(terms)
}

func (f *purchaseFlags) applyReputation(terms *desk.Terms) error {
	switch {
	case onlyNone(f.reviewers):
		terms.Reputation = nil
	case len(f.reviewers) > 0 && terms.Reputation != nil:
		terms.Reputation.Reviewers = f.reviewers
	case len(f.reviewers) > 0 && f.minScore == "":
		return usagef("--reviewer needs --min-score, from 0 to 100")
	case len(f.reviewers) > 0:
		terms.Reputation = &desk.ReputationTerms{Reviewers: f.reviewers}
	}
	if terms.Reputation == nil {
		if f.minReviews+f.minScore != "" {
			return usagef("--min-reviews and --min-score need a --reviewer")
		}
		return nil
	}
	return cmp.Or(setCount(&terms.Reputation.MinReviews, "min-reviews", f.minReviews, 1), setCount(&terms.Reputation.MinScore, "min-score", f.minScore, 0))
}

func setCount(count *int, flag, text string, least int) (err error) {
	if text == "" {
		return nil
	}
	if *count, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || *count < least {
		return usagef("--%s takes a whole number from %d up, not %s", flag, least, domain.Quote(text))
	}
	return nil
}
