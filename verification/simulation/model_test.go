package simulation

import (
	"slices"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const (
	// unit leaves room in each amount for a serial number, by which a transaction names its line.
	unit       = 10_000
	windowSpan = time.Hour
)

// The last payee is in no mandate.
var payees = []domain.Address{{0x01}, {0x02}, {0x03}}

// limits are the widest that the owner has ever signed for a mandate.
type limits struct{ perTransfer, total, window, unasked, gas uint64 }

type mandate struct {
	id, agent string
	limits
	revoked     bool // the desk has acknowledged that it is over
	signerKnows bool
}

type operation struct {
	agent     string
	request   desk.TransferRequest
	purchase  *desk.PurchaseRequest // set instead of the request's transfers
	lines     []*line
	receipt   desk.Receipt // the latest that the desk gave
	settled   bool         // by that receipt, from a desk that knew the whole past; it is asked again only now and then
	forgotten bool         // both journals were restored, so nobody can answer for it
}

func (op *operation) key() domain.OperationKey { return domain.KeyOf(op.agent, op.request.OperationID) }

func (op *operation) planHash() domain.Hash {
	hash, _ := domain.ParseHash(op.receipt.PlanHash) // zero until there is a receipt
	return hash
}

type line struct {
	op       *operation
	to       domain.Address
	amount   uint64
	approved bool
	mandate  *mandate        // under which it was signed
	nonces   []uint64        // of its bytes that have left the desk
	voucher  *domain.Voucher // that has left the desk
}

// model knows what people asked and signed, and what the chain holds. It uses none of the product's
// rules or sums, and recounts everything each time.
type model struct {
	w          *world
	mandates   []*mandate
	operations []*operation
	lines      map[uint64]*line // by amount
	frozen     bool
	rolledBack bool // a journal was put back, and desk and signer have not met since
}

func newModel(w *world) *model { return &model{w: w, lines: map[uint64]*line{}} }

func (m *model) newLine(op *operation, to domain.Address, units uint64) *line {
	l := &line{op: op, to: to, amount: units*unit - uint64(len(m.lines))}
	m.lines[l.amount], op.lines = l, append(op.lines, l)
	return l
}

func (m *model) mandate(id string) *mandate {
	if i := slices.IndexFunc(m.mandates, func(other *mandate) bool { return other.id == id }); i >= 0 {
		return m.mandates[i]
	}
	return nil
}

func (m *model) granted(id, agent string, l limits) {
	if m.mandate(id) == nil {
		m.mandates = append(m.mandates, &mandate{id: id, agent: agent})
	}
	w := &m.mandate(id).limits
	*w = limits{max(w.perTransfer, l.perTransfer), max(w.total, l.total), max(w.window, l.window), max(w.unasked, l.unasked), max(w.gas, l.gas)}
}

// restored forgets what the lost records acknowledged. A restore by command must end every mandate.
func (m *model) restored(which string, byCommand bool) {
	m.rolledBack = true
	if which != "signer" {
		m.frozen = false
		for _, op := range m.operations {
			op.receipt, op.settled, op.forgotten = desk.Receipt{}, false, op.forgotten || which == "both"
		}
	}
	for _, mandate := range m.mandates {
		if which != "signer" {
			mandate.revoked = byCommand || mandate.signerKnows
		}
		if which != "desk" {
			mandate.signerKnows = byCommand
		}
	}
}

// signed checks a signature as it is made (Exact).
func (m *model) signed(tx signed) {
	to, amount := tx.payment()
	m.w.say("the key signs %d to %s at nonce %d, fee cap %s", amount, to.Short(), tx.Nonce, tx.MaxFee)
	if amount == 0 {
		if tx.To != wallet || !tx.Value.IsZero() || len(tx.Data) > 0 {
			m.w.failf("Exact: the key signed %+v, which is neither a payment nor a cancel", tx)
		}
		return
	}
	l := m.lines[amount]
	if l == nil || l.to != to || to == payees[2] {
		m.w.failf("Exact: the key signed a payment of %d to %s, which nobody may have", amount, to)
	}
	if l.mandate != nil && l.mandate.signerKnows && !l.op.forgotten {
		m.w.failf("Bounded: %s was signed after the signer heard that %s had ended", l.op.key(), l.mandate.id)
	}
}

// released checks bytes as they leave the desk (Bounded, Exact, Once, Durable).
func (m *model) released(tx signed) {
	_, amount := tx.payment()
	if m.w.say("the desk sends %d at nonce %d", amount, tx.Nonce); amount == 0 {
		return
	}
	l := m.lines[amount]
	review, i := m.permitted(l)
	switch {
	case domain.NewAmount(tx.Gas).Mul(tx.MaxFee).Greater(review.Plan.Steps[i].FeeCeiling):
		m.w.failf("Exact: line %d of %s may cost more than its ceiling", i+1, l.op.key())
	case review.Steps[i].TransactionHash == nil || *review.Steps[i].TransactionHash != tx.hash.String():
		m.w.failf("Durable: line %d of %s was sent before it was recorded", i+1, l.op.key())
	}
	if !slices.Contains(l.nonces, tx.Nonce) {
		l.nonces = append(l.nonces, tx.Nonce)
	}
	if len(l.nonces) > 1 && !l.op.forgotten {
		m.w.failf("Once: line %d of %s is out under nonces %v", i+1, l.op.key(), l.nonces)
	}
}

// permitted checks that the owner has allowed a line which is leaving the desk, and finds it in its plan.
func (m *model) permitted(l *line) (desk.Review, int) {
	review, err := m.w.desk.Review(l.op.key())
	m.w.must(err)
	i, sum := slices.Index(l.op.lines, l), uint64(0)
	for _, other := range l.op.lines {
		sum += other.amount
	}
	l.mandate = m.mandate(review.MandateID)
	switch {
	case l.mandate == nil || l.mandate.agent != l.op.agent || l.amount > l.mandate.perTransfer:
		m.w.failf("Bounded: no mandate covers %d of %s", l.amount, l.op.key())
	case l.mandate.revoked && !m.rolledBack || m.frozen:
		m.w.failf("Bounded: %s was sent after a revocation, a restore or a freeze", l.op.key())
	case !l.approved && sum > l.mandate.unasked:
		m.w.failf("Exact: line %d of %s was never approved", i+1, l.op.key())
	}
	return review, i
}

// fate is what the chain says of a line: the block that paid it, if any, and whether that can still change.
func (m *model) fate(l *line) (paidIn *block, fee uint64, settled bool) {
	c := m.w.chain
	if l.voucher != nil {
		if paidIn = c.collected(*l.voucher, c.head().number); paidIn != nil {
			return paidIn, 0, paidIn.number <= c.finalized
		}
		return nil, 0, expired(*l.voucher, c.blocks[c.finalized])
	}
	if len(l.nonces) == 0 {
		return nil, 0, true
	}
	b, tx := c.used(l.nonces[len(l.nonces)-1], c.head().number)
	if tx == nil {
		return nil, 0, false
	}
	_, amount := tx.payment()
	if amount == l.amount && !tx.reverted {
		paidIn = b
	}
	if amount == l.amount || tx.To == wallet {
		fee = tx.fee
	}
	return paidIn, fee, b.number <= c.finalized
}

// check runs after every step.
func (m *model) check() {
	for _, mandate := range m.mandates {
		m.checkBounds(mandate)
	}
	for _, op := range m.operations {
		if op.settled && !m.w.chance(10) {
			m.checkReceipt(op)
			continue
		}
		receipt, err := m.w.desk.Receipt(op.agent, op.key())
		switch {
		case err == nil:
			m.told(op, receipt)
		case op.receipt.Status != "" && domain.AsError(err).Code != domain.SigningRouteUnavailable:
			m.w.failf("Durable: %s was acknowledged, and now: %v", op.key(), err)
		}
	}
}

// checkBounds counts what has been paid, and what still could be if a miner wished (Bounded).
func (m *model) checkBounds(mandate *mandate) {
	var exposed, fees uint64
	type payment struct {
		at     domain.Time
		amount uint64
	}
	var paid []payment
	for _, op := range m.operations {
		for _, l := range op.lines {
			if l.mandate != mandate {
				continue
			}
			paidIn, fee, settled := m.fate(l)
			if paidIn != nil {
				paid = append(paid, payment{paidIn.time, l.amount})
			}
			if paidIn != nil || !settled {
				exposed += l.amount
			}
			if !op.forgotten {
				fees += fee
			}
		}
	}
	if exposed > mandate.total || fees > mandate.gas {
		m.w.failf("Bounded: %s may move %d and has burnt %d, against %+v", mandate.id, exposed, fees, mandate.limits)
	}
	for _, last := range paid {
		var sum uint64
		for _, p := range paid {
			if p.at <= last.at && last.at.Sub(p.at) < windowSpan {
				sum += p.amount
			}
		}
		if sum > mandate.window {
			m.w.failf("Bounded: %s moved %d in the hour to %s, against %d", mandate.id, sum, last.at, mandate.window)
		}
	}
}

// told takes a receipt as the agent would.
func (m *model) told(op *operation, receipt desk.Receipt) {
	before := op.receipt
	op.settled = !m.rolledBack && !slices.ContainsFunc(receipt.Steps, func(s desk.StepReceipt) bool { return !s.Final })
	if op.receipt = receipt; before.Status != receipt.Status {
		m.w.say("%s is %s (%s)", op.key(), receipt.Status, receipt.Next)
	}
	if before.Status != "" && before.CreatedAt != receipt.CreatedAt && !m.rolledBack && (receipt.Reason == nil || *receipt.Reason != domain.Restored) && receipt.Status != domain.Completed {
		m.w.failf("Durable: %s has become another operation", op.key())
	}
	m.checkReceipt(op)
}

// checkReceipt compares what the agent was told with the chain (Once).
func (m *model) checkReceipt(op *operation) {
	if op.forgotten || m.rolledBack {
		return
	}
	status := op.receipt.Status
	nothingPaid := status.Ended() && status != domain.Completed && status != domain.Partial
	for i, step := range op.receipt.Steps {
		paidIn, _, settled := m.fate(op.lines[i])
		saysPaid := step.State == domain.StepVerified || step.State == domain.StepMismatched
		switch {
		case (nothingPaid || step.Final && !saysPaid) && (paidIn != nil || !settled):
			m.w.failf("Once: line %d of %s is reported %s (%s), but was paid or still can be", i+1, op.key(), step.State, status)
		case step.Final && saysPaid && (paidIn == nil || !settled):
			m.w.failf("Once: line %d of %s is reported paid for good, which the chain does not bear out", i+1, op.key())
		}
	}
}

// checkBooks compares the desk's sums with the chain's, once all work has ended (Checkable).
func (m *model) checkBooks() {
	for _, mandate := range m.mandates {
		var paid uint64
		answerable := true
		for _, l := range m.lines {
			if paidIn, _, _ := m.fate(l); l.mandate == mandate && paidIn != nil {
				paid, answerable = paid+l.amount, answerable && !l.op.forgotten
			}
		}
		var meter domain.Meter
		m.w.desk.Do(domain.Owner, func(t *desk.Txn) { meter = t.Meter(domain.MandateMeter(domain.MeterSpend, mandate.id, token)) })
		if !meter.Held.IsZero() || answerable && meter.Spent.Uint64() != paid {
			m.w.failf("Checkable: the chain paid %d under %s, and the desk shows %+v", paid, mandate.id, meter)
		}
	}
}
