package reputation

import (
	"fmt"
	"math/big"
	"sync"

	"github.com/mandate-desk/mandate/domain"
)

const (
	maxDecimals = 18 // the registry's limit, and the scale of every sum here
	topScore    = 100
)

// tally is a number of scores and their sum.
type tally struct{ count, sum big.Int }

func (t *tally) add(count, sum *big.Int) {
	t.count.Add(&t.count, count)
	t.sum.Add(&t.sum, sum)
}

func (t *tally) averages(score int) bool {
	least := scaled(big.NewInt(int64(score)), 0)
	return t.sum.Cmp(least.Mul(least, &t.count)) >= 0
}

func scaled(value *big.Int, decimals uint8) *big.Int {
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(maxDecimals-decimals)), nil)
	return factor.Mul(factor, value)
}

// pool gathers each reviewer's scores from every chain. add is safe for concurrent use.
type pool struct {
	mu sync.Mutex
	by map[domain.Address]*tally
}

func (p *pool) add(reviewer domain.Address, s summary) error {
	if s.Count == 0 {
		return nil
	}
	if s.Decimals > maxDecimals || scaled(s.Mean, s.Decimals).Cmp(scaled(big.NewInt(topScore), 0)) > 0 {
		return fmt.Errorf("the scores of %s are not on a scale up to %d", reviewer, topScore)
	}
	mean, count := new(big.Int).Set(s.Mean), new(big.Int).SetUint64(s.Count)
	if mean.Sign() < 0 && s.Count > 1 {
		mean.Sub(mean, big.NewInt(1)) // the registry may have rounded it up
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.by[reviewer] == nil {
		p.by[reviewer] = &tally{}
	}
	p.by[reviewer].add(count, scaled(mean.Mul(mean, count), s.Decimals))
	return nil
}

// meets applies the rule to all reviews, and again with one voice for each reviewer, so that nobody
// makes up the number or outvotes the others by posting repeatedly.
func (p *pool) meets(rule *domain.Reputation) bool {
	var reviews, voices tally
	for _, t := range p.by {
		reviews.add(&t.count, &t.sum)
		voices.add(big.NewInt(1), new(big.Int).Div(&t.sum, &t.count))
	}
	return len(p.by) >= max(1, min(rule.MinReviews, len(rule.Reviewers))) && voices.averages(rule.MinScore) &&
		reviews.count.Cmp(big.NewInt(int64(rule.MinReviews))) >= 0 && reviews.averages(rule.MinScore)
}
