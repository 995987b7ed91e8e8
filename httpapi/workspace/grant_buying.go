package workspace

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// buyingFields are the part of the grant form that is about purchases.
type buyingFields struct {
	Shown                                 bool
	URLs, Reviewers, MinReviews, MinScore string
}

// buys reports whether some token of the desk can pay for a purchase.
func (ws *Workspace) buys() bool {
	for _, network := range ws.Desk.NetworksInUse() {
		if len(network.Domains) > 0 {
			return true
		}
	}
	return false
}

func (ws *Workspace) buyingFields(v *visit, terms desk.Terms) buyingFields {
	// A mandate that outlived its token's configuration still shows its sites, or an amendment would drop them unseen.
	fields := buyingFields{Shown: ws.buys() || len(terms.URLs) > 0, URLs: strings.Join(terms.URLs, "\n")}
	if v.r.Method == http.MethodPost {
		fields.Reviewers, fields.MinReviews, fields.MinScore = v.field("reviewers"), v.field("reviews"), v.field("score")
	} else if rule := terms.Reputation; rule != nil {
		fields.Reviewers, fields.MinReviews, fields.MinScore = strings.Join(rule.Reviewers, "\n"), strconv.Itoa(max(rule.MinReviews, 1)), strconv.Itoa(rule.MinScore)
	}
	return fields
}

// listGap leaves a comma alone unless a space follows, since a URL may hold one.
var listGap = regexp.MustCompile(`[,;]?[ \t]+|[\r\n]+`)

func readList(text string) []string {
	return slices.DeleteFunc(listGap.Split(text, -1), func(item string) bool { return item == "" })
}

// readReputation returns nil if the form asks for none.
func readReputation(v *visit) (rule *desk.ReputationTerms, err error) {
	reviewers := strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(v.field("reviewers")))
	if len(reviewers) == 0 && v.field("reviews") == "" && v.field("score") == "" {
		return rule, nil
	}
	rule = &desk.ReputationTerms{Reviewers: reviewers}
	if rule.MinReviews, err = strconv.Atoi(cmp.Or(v.field("reviews"), "1")); err != nil {
		return nil, domain.Invalidf("the fewest reviews must be a whole number, not %s", domain.Quote(v.field("reviews")))
	}
	if rule.MinScore, err = strconv.Atoi(v.field("score")); err != nil {
		return nil, domain.Invalidf("the lowest mean score must be a whole number from 0 to 100, not %s", domain.Quote(v.field("score")))
	}
	return rule, nil
}
