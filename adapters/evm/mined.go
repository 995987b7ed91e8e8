package evm

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mandate-desk/mandate/domain"
)

// sharedBlock is how many of our transactions make it worth fetching the whole block.
const sharedBlock = 4

var errElsewhere = troublef(domain.Behind, "places it in another block")

// Lookup reads one transaction by its hash. An agreed sighting without an inclusion means only that
// the sources have no receipt for it.
func (r *Rail) Lookup(ctx context.Context, hash domain.Hash) (domain.Sighting, error) {
	return atHead(ctx, r, func(h *head) (domain.Sighting, error) {
		l, err := r.lookAt(ctx, h)
		if err != nil {
			return domain.Sighting{}, err
		}
		seen, err := l.sightHash(ctx, hash)
		if err != nil {
			seen = l.troubled(err)
		}
		return seen, nil
	})
}

func (l *look) sightHash(ctx context.Context, hash domain.Hash) (domain.Sighting, error) {
	if l.finality.dispute != nil {
		return domain.Sighting{}, l.finality.dispute
	}
	b, err := l.find(ctx, hash)
	if b == nil {
		return domain.Sighting{Reading: domain.Agreed, Detail: "no source has a receipt for it", Sources: l.reports(nil)}, err
	}
	return l.describe(ctx, hash, b)
}

func receiptTopic(hash domain.Hash) topic[*receipt] {
	return topic[*receipt]{name: "the receipt of " + hash.Short(), equal: (*receipt).equal, block: func(r *receipt) domain.Hash { return r.BlockHash }}
}

func (s *source) receipt(ctx context.Context, hash domain.Hash) (*receipt, error) {
	found, err := read[*receipt](ctx, s, "eth_getTransactionReceipt", hash)
	switch {
	case err != nil:
		return nil, err
	case found.BlockHash.IsZero():
		return nil, errNull
	case found.Hash != hash:
		return nil, errMalformed
	}
	return found, nil
}

// find returns the canonical block that a transaction's receipt names, or nil if there is no receipt.
func (l *look) find(ctx context.Context, hash domain.Hash) (*vouched, error) {
	about := receiptTopic(hash)
	answers := gather(ctx, l.Rail,
		func(ctx context.Context, s *source) (*receipt, error) { return s.receipt(ctx, hash) },
		func(answers []answer[*receipt]) bool { return about.settled(answers) || allNull(answers) })
	if allNull(answers) {
		return nil, nil
	}
	v, err := about.tally(answers)
	if err != nil {
		return nil, err
	}
	b, err := l.stands(ctx, place{v.value.Block, v.value.BlockHash})
	switch {
	case err != nil:
		return nil, err
	case b == nil:
		return nil, troublef(domain.Behind, "%s names a block that has been replaced", about.name)
	case !slices.Contains(b.Transactions, hash):
		return nil, troublef(domain.Contradictory, "%s names block %d, which does not list it", about.name, b.Number)
	}
	l.places.Add(key(hash), b.place())
	l.receipts.Add(key(hash, b.Hash), v.value)
	return b, nil
}

// share fetches the receipts and contents of several transactions of one block in two calls. Whatever
// they do not settle, as where a source lacks a method, is later asked for singly.
func (l *look) share(ctx context.Context, b *block, hashes []domain.Hash) {
	l.shareReceipts(ctx, b, hashes)
	shareList(ctx, l.Rail, b, hashes, l.contents, contentTopic,
		func(ctx context.Context, s *source) ([]json.RawMessage, error) {
			full, err := read[struct{ Transactions []json.RawMessage }](ctx, s, "eth_getBlockByNumber", count(b.Number), true)
			return full.Transactions, err
		},
		func(hash domain.Hash, t *transaction) bool { return t.Hash == hash && t.BlockHash == b.Hash })
}

func (l *look) shareReceipts(ctx context.Context, b *block, hashes []domain.Hash) {
	shareList(ctx, l.Rail, b, hashes, l.receipts, receiptTopic,
		func(ctx context.Context, s *source) ([]json.RawMessage, error) {
			return read[[]json.RawMessage](ctx, s, "eth_getBlockReceipts", b.Hash)
		},
		func(hash domain.Hash, r *receipt) bool {
			return r.Hash == hash && r.Block == b.Number && r.BlockHash == b.Hash
		})
}

// shareList asks each source for a list with one item for each of a block's transactions, and
// remembers those of ours on which they agree. Other people's items are never decoded.
func shareList[T any](ctx context.Context, r *Rail, b *block, hashes []domain.Hash, known *memo[T], about func(domain.Hash) topic[T],
	fetch func(context.Context, *source) ([]json.RawMessage, error), belongs func(domain.Hash, T) bool,
) {
	hashes = slices.DeleteFunc(slices.Clone(hashes), func(hash domain.Hash) bool { return known.Contains(key(hash, b.Hash)) })
	if len(hashes) < sharedBlock {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	lists := gather(ctx, r, func(ctx context.Context, s *source) ([]json.RawMessage, error) {
		list, err := fetch(ctx, s)
		if err == nil && len(list) != len(b.Transactions) {
			err = errMalformed
		}
		return list, err
	}, twoAnswered)
	for _, hash := range hashes {
		answers := make([]answer[T], len(lists))
		for i, list := range lists {
			a := answer[T]{source: list.source, err: list.err}
			if a.err == nil {
				a.value, a.err = decodeResult[T](list.value[slices.Index(b.Transactions, hash)])
			}
			answers[i] = a
		}
		if v, err := about(hash).tally(answers); err == nil && belongs(hash, v.value) {
			known.Add(key(hash, b.Hash), v.value)
		}
	}
}

func contentTopic(hash domain.Hash) topic[*transaction] {
	return topic[*transaction]{name: "transaction " + hash.Short(), equal: (*transaction).equal}
}

// receiptIn is the agreed receipt of a transaction that a canonical block lists.
func (l *look) receiptIn(ctx context.Context, hash domain.Hash, b *vouched) (*receipt, error) {
	return l.receipts.get(ctx, key(hash, b.Hash), func(ctx context.Context) (*receipt, error) {
		return receiptTopic(hash).agree(ctx, l.Rail, func(ctx context.Context, s *source) (*receipt, error) {
			found, err := s.receipt(ctx, hash)
			if err == nil && (found.BlockHash != b.Hash || found.Block != b.Number) {
				err = errElsewhere
			}
			return found, err
		})
	})
}

// describe reports a transaction that a canonical block lists.
func (l *look) describe(ctx context.Context, hash domain.Hash, b *vouched) (domain.Sighting, error) {
	found, err := l.receiptIn(ctx, hash, b)
	if err != nil {
		return domain.Sighting{}, err
	}
	content, err := l.contents.get(ctx, key(hash, b.Hash), func(ctx context.Context) (*transaction, error) {
		return contentTopic(hash).agree(ctx, l.Rail, func(ctx context.Context, s *source) (*transaction, error) {
			content, err := read[*transaction](ctx, s, "eth_getTransactionByHash", hash)
			if err == nil && (content.Hash != hash || content.BlockHash != b.Hash) {
				err = errElsewhere
			}
			return content, err
		})
	})
	if err != nil {
		return domain.Sighting{}, err
	}
	seen := l.included(found.Inclusion, b)
	seen.Mined = &domain.Mined{Transaction: content.Transaction, Logs: slices.Clone(found.Logs)}
	return seen, nil
}
