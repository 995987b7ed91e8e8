package signer

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"hash"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// sealName is where the seal lies among the journal's attachments. No transaction has this hash.
var sealName = domain.Hash(sha256.Sum256([]byte("mandate/signer/seal")))

var errUnsealed = domain.Errorf(domain.Unauthorized,
	"the signer's journal was changed by something that does not have its key: find out what can write to its folder, then restore a backup")

// sealedStore writes a MAC into every batch, so a crash cannot part the two. The MAC covers the
// head, and all that can lead to a signature: the authority, standing mandates and open plans.
// Rows are covered as well as records because a start believes them. It cannot show a rollback.
type sealedStore struct {
	desk.Store

	// The inner store's lock guards these.
	mac       hash.Hash
	authority domain.Hash
	entries   map[subject]entry
	sum       domain.Hash // of the entries' MACs, by exclusive or
}

// subject is a mandate or an operation.
type subject struct {
	mandate   string
	operation domain.OperationKey
}

// entry is what the seal says of a subject. The zero entry stands for one that has ended.
type entry struct {
	content         domain.Hash
	stopped, copied bool
}

func operationEntry(op *domain.Operation) entry {
	if op == nil || !op.Open() {
		return entry{}
	}
	return entry{content: op.PlanHash, stopped: op.Stop != nil, copied: op.Request.Copied}
}

func mandateEntry(m *domain.Mandate) entry {
	if m == nil || m.Ended != "" {
		return entry{}
	}
	return entry{content: m.Hash()}
}

func newSealedStore(store desk.Store, key *spendingKey) *sealedStore {
	return &sealedStore{Store: store, mac: hmac.New(sha256.New, key.secret("seal")), entries: map[subject]entry{}}
}

// load reads what an existing journal's seal covers, and refuses the journal unless the seal holds.
func (s *sealedStore) load() error {
	return s.Store.Update(true, func(tx desk.Tx) error {
		s.authority = tx.Authority().Hash()
		for _, m := range tx.Standing("") {
			s.set(subject{mandate: m.ID}, mandateEntry(m))
		}
		for _, op := range tx.Open("") {
			if op.Plan.Hash() != op.PlanHash {
				return errUnsealed
			}
			s.set(subject{operation: op.Key()}, operationEntry(op))
		}
		if !hmac.Equal(tx.Kept(sealName), s.seal(tx.Head())) {
			return errUnsealed
		}
		return nil
	})
}

func (s *sealedStore) Update(urgent bool, fn func(desk.Tx) error) error {
	return s.Store.Update(urgent, func(inner desk.Tx) error {
		tx := &sealedTx{Tx: inner, store: s}
		err := fn(tx)
		if tx.emitted {
			inner.Keep(sealName, s.seal(inner.Head()))
		}
		return err
	})
}

func (s *sealedStore) seal(head domain.Mark) []byte {
	s.mac.Reset()
	s.mac.Write(head.Hash[:])
	s.mac.Write(s.authority[:])
	s.mac.Write(s.sum[:])
	return s.mac.Sum(nil)
}

func (s *sealedStore) set(about subject, now entry) {
	before := s.entries[about]
	if before == now {
		return
	}
	s.toggle(before)
	s.toggle(now)
	if delete(s.entries, about); now != (entry{}) {
		s.entries[about] = now
	}
}

// toggle adds an entry to the sum, or takes it out. Its content names its subject.
func (s *sealedStore) toggle(e entry) {
	if e == (entry{}) {
		return
	}
	var flags [2]byte
	if e.stopped {
		flags[0] = 1
	}
	if e.copied {
		flags[1] = 1
	}
	s.mac.Reset()
	s.mac.Write(e.content[:])
	s.mac.Write(flags[:])
	subtle.XORBytes(s.sum[:], s.sum[:], s.mac.Sum(nil))
}

// sealedTx keeps the seal up with events, and stops the signer at a live row that the seal does not cover.
type sealedTx struct {
	desk.Tx
	store   *sealedStore
	emitted bool
}

func (t *sealedTx) Emit(at domain.Time, actor string, event domain.Event) {
	t.Tx.Emit(at, actor, event)
	t.emitted = true
	switch e := event.(type) {
	case domain.OperationEvent:
		t.store.set(subject{operation: e.Key()}, operationEntry(t.Tx.Operation(e.Key())))
	case *domain.MandateGranted:
		t.store.set(subject{mandate: e.Grant.ID}, mandateEntry(t.Tx.Mandate(e.Grant.ID)))
	case *domain.MandateEnded:
		t.store.set(subject{mandate: e.Mandate}, entry{})
	default:
		t.store.authority = t.Authority().Hash()
	}
}

func (t *sealedTx) Operation(key domain.OperationKey) *domain.Operation {
	op := t.Tx.Operation(key)
	if _, sealed := t.store.entries[subject{operation: key}]; !sealed && op != nil && op.Open() {
		panic(errUnsealed)
	}
	return op
}

func (t *sealedTx) Mandate(id string) *domain.Mandate {
	m := t.Tx.Mandate(id)
	if _, sealed := t.store.entries[subject{mandate: id}]; !sealed && m != nil && m.Ended == "" {
		panic(errUnsealed)
	}
	return m
}
