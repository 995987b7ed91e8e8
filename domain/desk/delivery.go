package desk

import (
	"context"
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/mandate-desk/mandate/domain"
)

const (
	// maxSends bounds how often one voucher is sent: by itself in one process, and in replies recorded.
	maxSends = 5
	// maxUnsignedRecords ends a purchase that the signer keeps refusing, since each new try is journalled.
	maxUnsignedRecords = 12
	// maxErrands is how many purchases may be with sellers before a round takes up no more.
	maxErrands = 256
)

// errands are the purchases that a task is working on, so that no two work on one.
type errands struct {
	mu      sync.Mutex
	running map[domain.OperationKey]chan struct{}
}

var finished = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

func (e *errands) done(key domain.OperationKey) <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if done := e.running[key]; done != nil {
		return done
	}
	return finished
}

// begin returns nil if the purchase is being worked on, or if it is not urgent and too many are.
func (e *errands) begin(key domain.OperationKey, urgent bool) (end func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[key] != nil || !urgent && len(e.running) >= maxErrands {
		return nil
	}
	if e.running == nil {
		e.running = map[domain.OperationKey]chan struct{}{}
	}
	done := make(chan struct{})
	e.running[key] = done
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.running, key)
		close(done)
	}
}

// dispatch has the driver take a purchase as far as it goes now. A seller may be slow, so each has
// its own task. asked means that the agent is waiting for it.
func (d *Desk) dispatch(key domain.OperationKey, asked bool) {
	if end := d.errands.begin(key, asked); end != nil {
		d.Spawn(func(ctx context.Context) {
			defer end()
			d.runErrand(ctx, key, asked)
		})
	}
}

// dispatchDue takes up the purchases that nobody is waiting on: approved later, refused before, or unanswered.
func (r *round) dispatchDue() {
	r.Do(domain.ActorDesk, func(t *Txn) {
		for _, op := range t.Working(r.network.Name) {
			ref := domain.StepRef{Operation: op}
			if op.Plan.Purchase() == nil || !ref.Ready() && !resendable(ref, t.Now, false) {
				continue
			}
			if pace := r.paces.get(ref.ID()); pace.sends < maxSends && elapsed(pace.triedAt, t.Now, r.network.Patience/4) {
				r.dispatch(op.Key(), false)
			}
		}
	})
}

// follow notes what a look showed of a voucher, and alerts the owner to one that is lost or has bought nothing.
func (r *round) follow(t *Txn, ref domain.StepRef, seen domain.Sighting) {
	p, known := ref.Progress(), r.paces.get(ref.ID())
	if known.delay != seen.Detail || known.nonceUsed != seen.Lost {
		r.paces.edit(ref.ID(), func(p *pace) { p.delay, p.nonceUsed = seen.Detail, seen.Lost })
	}
	switch {
	case seen.Lost:
		r.hold(t, ref, r.network, domain.Errorf(domain.NotMined, "%s", seen.Detail))
	case p.Paid() && !p.Delivered() && r.errands.done(ref.Operation.Key()) == finished && (!resendable(ref, t.Now, false) || known.sends >= maxSends):
		t.Note(domain.Alert(ref, domain.NotDelivered, "it was paid, and the seller has not delivered")...)
	}
}

// resendable reports whether a purchase's voucher is worth sending: it is valid, and no reply came
// or, if the agent asks again, the reply was a passing failure and the money has not moved.
func resendable(ref domain.StepRef, now domain.Time, asked bool) bool {
	p := ref.Progress()
	if !p.Watched() || ref.Operation.Stop != nil || now >= p.Latest().Late.ValidBefore {
		return false
	}
	if p.Reply == nil {
		return true
	}
	passing := p.Reply.Status >= 500 || p.Reply.Status == http.StatusPaymentRequired || p.Reply.Status == http.StatusTooManyRequests
	return asked && passing && !p.Paid() && p.Replies < maxSends
}

// parcel is what sending a purchase takes.
type parcel struct {
	ticket  []byte
	voucher domain.SignedVoucher
	permit  Permit
}

func (t *Txn) parcel(ref domain.StepRef, asked bool) *parcel {
	op := ref.Operation
	if t.Lapse(op); !resendable(ref, t.Now, asked) {
		return nil
	}
	attempt, mandate := ref.Progress().Latest(), t.Mandate(op.Plan.Mandate)
	p := &parcel{ticket: t.Kept(op.TicketKey()), voucher: domain.SignedVoucher{Voucher: ref.Step().Voucher(attempt.Late), Signature: t.Kept(attempt.Hash)}}
	if p.ticket == nil || p.voucher.Signature == nil || mandate == nil || mandate.Ended != "" || t.Authority().Frozen() {
		return nil
	}
	p.permit = permitOf([]domain.Grant{mandate.Grant})
	return p
}

func (d *Desk) runErrand(ctx context.Context, key domain.OperationKey, asked bool) {
	id := domain.StepID{Operation: key}
	sending, err := d.signVoucher(ctx, id, asked)
	var answer *Answer
	if sending != nil {
		var shop Shop
		if shop, err = d.shop(); err == nil {
			answer, err = shop.Buy(ctx, sending.ticket, sending.voucher, sending.permit)
		}
	}
	if sending == nil && err == nil {
		return
	}
	d.Do(domain.ActorDesk, func(t *Txn) {
		ref := t.ref(id)
		if answer != nil {
			t.recordAnswer(ref, answer)
			return
		}
		if sending != nil {
			d.paces.edit(id, func(p *pace) { p.sends++ })
			t.Note(domain.Delivered(ref, sending.voucher.Nonce, domain.Delivery{Detail: err.Error()})...)
			err = domain.Errorf(domain.SourceUnavailable, "the seller's reply, or the voucher's expiry: %v", err)
		}
		d.hold(t, ref, d.network(ref.Step().Network()), err)
	})
}

func (t *Txn) recordAnswer(ref domain.StepRef, answer *Answer) {
	t.Keep(ref.Operation.ReplyKey(), answer.Body)
	t.Note(&domain.StepReplied{StepID: ref.ID(), Reply: domain.Reply{
		Status: answer.Status, ContentType: answer.ContentType, Size: len(answer.Body), SHA256: sha256.Sum256(answer.Body), Cut: answer.Cut, Claim: answer.Claim,
	}})
}

// signVoucher gets a purchase its one signature, if it lacks that, and returns what is to be sent now, if anything.
func (d *Desk) signVoucher(ctx context.Context, id domain.StepID, asked bool) (sending *parcel, err error) {
	var (
		request  *SignRequest
		question *domain.Question
		forward  bool
	)
	look := func(t *Txn) error {
		ref := t.ref(id)
		t.Lapse(ref.Operation)
		request, question, forward = nil, nil, len(t.Link().Outbox) > 0 || t.Link().Restored || !d.greeted.Load()
		switch prepared := ref.Progress().Prepared; {
		case !ref.Ready():
			sending = t.parcel(ref, asked)
		case prepared == nil || prepared.ValidBefore.Sub(t.Now) < ref.Step().Lifetime()/2 || ref.CheckVoucher(*prepared, t.Now) != nil:
			question = ref.Operation.Plan.Question(false)
		default:
			request = &SignRequest{Greeting: t.greeting(), ApprovedPlan: Approved(ref.Operation), Asks: []Ask{{Late: *prepared}}}
			if err := t.rulesHold(ref.Operation); err != nil {
				return err
			}
		}
		return t.Authority().Trusts(d.Build)
	}
	if err := d.Update(domain.ActorDesk, look); err != nil {
		return nil, err
	}
	if question != nil || request != nil && forward {
		if err := d.refresh(ctx, id, question); err != nil {
			return nil, err
		}
		if err := d.Update(domain.ActorDesk, look); err != nil {
			return nil, err
		}
	}
	if request == nil {
		return sending, nil
	}
	reply, err := d.Signer.Sign(ctx, *request)
	if err != nil {
		return nil, signerDown(err)
	}
	if len(reply.Refusals) > 0 {
		return nil, signerRefuses(reply.Refusals[0])
	}
	d.Do(domain.ActorDesk, func(t *Txn) {
		t.RecordSignatures(t.Operation(id.Operation), reply.Signatures, reply.Head)
		sending = t.parcel(t.ref(id), asked)
	})
	return sending, nil
}

// refresh tells the signer what it lacks and, given a question, journals fresh late values after the last checks.
func (d *Desk) refresh(ctx context.Context, id domain.StepID, question *domain.Question) error {
	if err := d.Forward(ctx); err != nil || question == nil {
		return err
	}
	facts := make([]*domain.Facts, 1)
	if err := d.read(ctx, []*domain.Question{question}, facts, false); err != nil {
		return err
	}
	return d.Update(domain.ActorDesk, func(t *Txn) error {
		ref := t.ref(id)
		if !ref.Ready() {
			return nil
		}
		err := domain.Judge(t, domain.Case{Plan: ref.Operation.Plan, Held: true, Facts: facts[0], Now: t.Now}).Err()
		switch {
		case err != nil:
		case len(ref.Operation.Records) >= maxUnsignedRecords:
			t.Note(Stopped(ref.Operation, domain.Stop{
				Status: domain.Failed, Reason: domain.SigningRouteUnavailable, Detail: "it could not be signed; it last waited for " + d.waitingFor(ref),
			}))
		default:
			t.prepareVoucher(ref, facts[0])
		}
		return err
	})
}

func (t *Txn) prepareVoucher(ref domain.StepRef, facts *domain.Facts) {
	t.Note(&domain.StepPrepared{StepID: ref.ID(), Late: ref.VoucherValues(t.Now, facts.Block), Block: facts.Block})
}
