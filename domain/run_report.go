package domain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Limits on a run's report. Lengths are in characters.
const (
	MaxFindings      = 40
	MaxFindingLength = 500
	MaxAnswerLength  = 4000
)

// Report is what a model found out.
type Report struct {
	Answer string    `json:"answer" doc:"The model's own words, which nothing checks"`
	Facts  []Finding `json:"facts"`
}

// Finding is a statement with the words of a paid reply on which it rests.
type Finding struct {
	Statement string `json:"statement"`
	Receipt   string `json:"receipt" doc:"The id of an operation of the run's agent"`
	Quote     string `json:"quote"`
	Verified  bool   `json:"verified" doc:"The desk found the quote in that reply, and the statement's numbers in the quote"`
	Why       string `json:"why,omitempty" doc:"Why it is not verified"`
}

// Validate refuses a report that is empty or too large to record.
func (r *Report) Validate() error {
	if len(r.Facts) > MaxFindings {
		return Errorf(LimitExceeded, "a report has at most %d facts", MaxFindings)
	}
	answer, err := CleanText("the answer", r.Answer, MaxAnswerLength)
	if err == nil && answer == "" && len(r.Facts) == 0 {
		return Invalidf("the report has neither an answer nor facts")
	}
	for _, fact := range r.Facts {
		_, statement := CleanText("a statement", fact.Statement, MaxFindingLength)
		_, quote := CleanText("a quote", fact.Quote, MaxFindingLength)
		_, receipt := CleanText("a receipt", fact.Receipt, MaxOperationID)
		err = cmp.Or(err, statement, quote, receipt)
	}
	return err
}

// Checked returns the report with each fact judged afresh. replies holds the delivered replies by receipt.
func (r *Report) Checked(replies map[string]string) *Report {
	checked := &Report{Answer: strings.TrimSpace(r.Answer), Facts: make([]Finding, len(r.Facts))}
	texts := make(map[string]string, len(replies))
	for receipt, reply := range replies {
		texts[receipt] = singleSpaced(reply)
	}
	for i, fact := range r.Facts {
		fact = Finding{Statement: strings.TrimSpace(fact.Statement), Receipt: strings.TrimSpace(fact.Receipt), Quote: singleSpaced(fact.Quote)}
		fact.Why = fact.doubt(texts)
		fact.Verified = fact.Why == ""
		checked.Facts[i] = fact
	}
	return checked
}

func (f *Finding) doubt(replies map[string]string) string {
	reply, stored := replies[f.Receipt]
	switch {
	case !stored:
		return "this run has no delivered reply under that receipt"
	case f.Quote == "":
		return "it quotes nothing"
	case !holdsWhole(reply, f.Quote):
		return "the quote is not in the cited reply"
	}
	quoted := numbersIn(f.Quote)
	for _, number := range numbersIn(f.Statement) {
		if !slices.Contains(quoted, number) {
			return "the number " + Quote(number) + " is not in the quote"
		}
	}
	return ""
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

var (
	numberInText = regexp.MustCompile(`\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?`)
	numberBegun  = regexp.MustCompile(`(?:\d[.eE]?|-|\d[eE]\+)$`)
	numberGoesOn = regexp.MustCompile(`^(?:\.|[eE][-+]?)?\d`)
)

func numbersIn(text string) []string {
	numbers := numberInText.FindAllString(text, -1)
	for i, number := range numbers {
		numbers[i] = strings.ReplaceAll(number, ",", "")
	}
	return numbers
}

// holdsWhole finds a quote that cuts no number short: "31.5" is not in "2431.5", nor "2" in "-2".
func holdsWhole(text, quote string) bool {
	const margin = 3
	opens, closes := onlyDigits(quote[:1]), onlyDigits(quote[len(quote)-1:])
	for start := 0; ; start++ {
		at := strings.Index(text[start:], quote)
		if at < 0 {
			return false
		}
		start += at
		end := start + len(quote)
		before, after := text[max(start-margin, 0):start], text[end:min(end+margin, len(text))]
		cut := opens && (numberBegun.MatchString(before) || splitsGroups(before, text[start:])) ||
			closes && (numberGoesOn.MatchString(after) || strings.HasPrefix(after, ",") && splitsGroups(text[end-1:end+1], text[end+1:]))
		if !cut {
			return true
		}
	}
}

var digitGroup = regexp.MustCompile(`^\d{3}\b`)

// splitsGroups reports whether two pieces meet after the comma of a number such as 2,431.
func splitsGroups(left, right string) bool {
	return len(left) >= 2 && left[len(left)-1] == ',' && onlyDigits(left[len(left)-2:len(left)-1]) && digitGroup.MatchString(right)
}
