package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/domain/signing"
	"github.com/mandate-desk/mandate/verification"
)

type action struct {
	weight int
	run    func(*world)
}

// concurrent actions may also happen in the middle of another call; the others only between calls.
var concurrent, everything []action

func init() {
	concurrent = []action{
		{35, (*world).request}, {20, (*world).buy}, {15, (*world).collect}, {10, (*world).repeat}, {45, (*world).approve}, {50, (*world).execute}, {8, (*world).cancel},
		{4, func(w *world) { w.grant(pick(w, agents...)) }}, {3, (*world).amend}, {4, (*world).revoke}, {3, (*world).freeze}, {40, (*world).unfreeze},
		{110, (*world).mine}, {18, (*world).reorg}, {25, (*world).weather}, {2, (*world).useKeyElsewhere}, {20, (*world).deliverDelayed},
	}
	everything = append(slices.Clone(concurrent), []action{
		{170, (*world).work}, {50, (*world).runTask}, {25, (*world).signerWork}, {15, (*world).housekeep}, {12, (*world).wait}, {3, (*world).jumpClock},
		{10, (*world).crash}, {4, (*world).backUp}, {2, (*world).restore},
	}...)
}

func (w *world) act(actions []action) {
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	n := w.rng.IntN(total)
	for _, a := range actions {
		if n -= a.weight; n < 0 {
			a.run(w)
			return
		}
	}
}

// commit signs a draft as the owner and applies it. consented is told first, since a crash may hide the answer.
func (w *world) commit(draft desk.Draft, err error, consented func(domain.Change)) bool {
	if err != nil {
		return false
	}
	digest, err := verification.Digest(draft.Authorization)
	w.must(err)
	signature, err := crypto.Sign(digest[:], w.ownerKey)
	w.must(err)
	draft.Authorization.Proofs = []domain.Proof{{Key: w.owner().String(), Signature: signature}}
	consented(draft.Change)
	_, err = w.desk.Apply(w.ctx, draft.Proposal)
	w.say("the owner signs a %s: %v", draft.Authorization.Kind, err)
	return err == nil
}

func (w *world) terms(agent string) (desk.Terms, limits) {
	l := limits{
		perTransfer: pick[uint64](w, 30, 60, 60) * unit, total: pick[uint64](w, 150, 400, 2000) * unit,
		window: pick[uint64](w, 80, 150, 1000) * unit, unasked: pick[uint64](w, 0, 25, 100) * unit, gas: pick[uint64](w, 5e8, 1e10, 1e10),
	}
	text := func(n uint64) domain.AmountText { return domain.AmountText(fmt.Sprint(n)) }
	return desk.Terms{
		Agent: agent, Expires: pick(w, "3h", "30d", "30d"), URLs: []string{shopURL}, To: []string{payees[0].String(), payees[1].String()},
		GasBudgets: []string{domain.NewAmount(l.gas).Format(coin.Decimals)},
		Assets: []desk.AssetTerms{{
			Asset: token.Symbol, PerTransfer: text(l.perTransfer), Total: text(l.total), AutoApprove: text(l.unasked),
			Windows: []string{fmt.Sprint(domain.FormatDuration(windowSpan), "=", l.window)},
		}},
	}, l
}

func (w *world) grant(agent string) {
	terms, l := w.terms(agent)
	draft, err := w.desk.ProposeGrant(terms)
	w.commit(draft, err, func(c domain.Change) { w.model.granted(c.Grant.ID, agent, l) })
}

func (w *world) someMandate() *mandate {
	all := w.model.mandates
	return all[len(all)-1-w.rng.IntN(min(len(all), 3))]
}

func (w *world) amend() {
	m := w.someMandate()
	view, err := w.desk.ShowMandate(m.id)
	if err != nil {
		return
	}
	terms, l := w.terms(m.agent)
	draft, err := w.desk.ProposeAmendment(m.id, view.Version, terms)
	w.commit(draft, err, func(domain.Change) { w.model.granted(m.id, m.agent, l) })
}

func (w *world) revoke() {
	m := w.someMandate()
	narrowed, err := w.desk.Revoke(w.ctx, m.id)
	if w.say("the owner revokes %s: %v %v", m.id, narrowed, err); err == nil {
		m.revoked, m.signerKnows = true, m.signerKnows || narrowed.Signer == "informed"
	}
}

func (w *world) freeze() {
	narrowed, err := w.desk.Freeze(w.ctx)
	w.must(err)
	w.say("the owner freezes: %v", narrowed)
	w.model.frozen = true
}

func (w *world) unfreeze() {
	draft, err := w.desk.ProposeUnfreeze()
	w.commit(draft, err, func(domain.Change) { w.model.frozen = false })
}

func (w *world) request() {
	op := &operation{agent: pick(w, agents...)}
	op.request = desk.TransferRequest{OperationID: fmt.Sprint("op-", len(w.model.operations)), Asset: token.Symbol, ExecuteOnApproval: w.chance(60)}
	for range pick(w, 1, 1, 1, 2, 3, 6) {
		l := w.model.newLine(op, w.payee(), pick[uint64](w, 1, 5, 10, 20, 20, 40))
		op.request.Transfers = append(op.request.Transfers, desk.TransferLine{To: l.to.String(), Amount: domain.AmountText(fmt.Sprint(l.amount))})
	}
	w.model.operations = append(w.model.operations, op)
	if w.submit(op); op.receipt.Status == domain.Denied && *op.receipt.Reason != domain.Frozen && w.chance(35) {
		w.grant(op.agent)
	}
}

func (w *world) payee() domain.Address {
	if w.chance(2) {
		return payees[2]
	}
	return payees[w.rng.IntN(2)]
}

func (w *world) submit(op *operation) {
	if op.purchase != nil {
		w.payURL(op)
		return
	}
	receipt, err := w.desk.PlanTransfers(w.ctx, op.agent, op.request)
	if w.say("%s asks for %v: %s %v %v", op.key(), op.request.Transfers, receipt.Status, receipt.Violations, err); err == nil {
		w.model.told(op, receipt)
	}
}

// someOperation prefers one that the agent last saw in a status.
func (w *world) someOperation(status domain.Status) *operation {
	fitting := slices.DeleteFunc(slices.Clone(w.model.operations), func(op *operation) bool { return op.receipt.Status != status })
	if len(fitting) == 0 || w.chance(10) {
		fitting = w.model.operations
	}
	if len(fitting) == 0 {
		return nil
	}
	return pick(w, fitting...)
}

func (w *world) repeat() {
	if op := w.someOperation(pick(w, "", domain.Completed)); op != nil {
		w.submit(op)
	}
}

func (w *world) approve() {
	op := w.someOperation(domain.AwaitingApproval)
	if op == nil {
		return
	}
	choice := desk.Choice{Operation: op.key(), PlanHash: op.planHash()}
	if len(op.lines) > 1 && w.chance(30) {
		choice.Omit = []int{1 + w.rng.IntN(len(op.lines))}
	}
	draft, err := w.desk.ProposeApproval([]desk.Choice{choice})
	w.commit(draft, err, func(c domain.Change) {
		for i := range c.Approve[0].Kept() {
			op.lines[i].approved = true
		}
	})
}

func (w *world) execute() {
	if op := w.someOperation(domain.Approved); op != nil {
		receipt, err := w.desk.Execute(w.ctx, op.agent, op.key(), op.planHash())
		w.say("%s is executed: %s %v", op.key(), receipt.Status, err)
	}
}

func (w *world) cancel() {
	if op := w.someOperation(domain.Executing); op != nil {
		receipt, err := w.desk.Cancel(pick(w, op.agent, domain.Owner), op.key())
		w.say("%s is cancelled: %s %v", op.key(), receipt.Status, err)
	}
}

func (w *world) mine() {
	w.now = w.now.Add(12 * time.Second)
	c, room := w.chain, pick(w, 0, 1, 3, 10, 10)
	c.mine(w.now, func(nonce uint64) (signed, bool) {
		if room--; room < 0 && !w.calm {
			return signed{}, false
		}
		if kept := c.released[nonce]; len(kept) > 0 && w.fault(15) {
			return pick(w, kept...), true // somebody kept old bytes
		}
		return c.fromPool(nonce)
	})
	w.say("block %d has %d transactions, next nonce %d; %d is final", c.head().number, len(c.head().mined), c.head().nonce, c.finalized)
}

func (w *world) reorg() {
	dropped := w.chain.unwind(1+w.rng.IntN(4), w.now, w.chance(50))
	w.say("a reorg drops %d blocks", dropped)
	for range dropped {
		w.mine()
	}
}

func (w *world) useKeyElsewhere() {
	tx := signed{domain.Transaction{From: wallet, Nonce: w.chain.head().nonce, MaxFee: domain.NewAmount(1e6)}, w.random()}
	w.say("something else uses nonce %d", tx.Nonce)
	w.chain.mine(w.now, func(nonce uint64) (signed, bool) { return tx, nonce == tx.Nonce })
}

// weather changes which faults last.
func (w *world) weather() {
	for _, r := range []*rail{w.deskRail, w.signerRail} {
		r.sources = sources{lag: pick[uint64](w, 0, 0, 0, 0, 1, 5), down: w.fault(7), lying: w.fault(12)}
	}
	c := w.chain
	c.stalled, c.paused, c.skimming = w.fault(15), w.fault(10), w.fault(4)
	c.baseFee = calmBaseFee * pick[uint64](w, 1, 1, 1, 1, 2, 3, 8)
	w.signerDown, w.deskProcess.full, w.signerProcess.full = w.fault(8), w.fault(5), w.fault(3)
	if w.fault(25) {
		clear(c.pool)
	}
	w.say("weather: desk's sources %+v, signer's %+v, signer down %v, base fee %d, stalled %v, paused %v",
		w.deskRail.sources, w.signerRail.sources, w.signerDown, c.baseFee, c.stalled, c.paused)
}

func (w *world) deliverDelayed() {
	if len(w.delayed) > 0 {
		i := w.rng.IntN(len(w.delayed))
		deliver := w.delayed[i]
		w.delayed = slices.Delete(w.delayed, i, i+1)
		w.say("an old request reaches the signer")
		deliver()
	}
}

func (w *world) work() {
	w.now = w.now.Add(2 * time.Second)
	w.say("the desk works")
	w.desk.Work(w.ctx, w.deskRail)
}

func (w *world) signerWork() { w.inSigner(func() { w.machine.Work(w.ctx, w.signerRail) }) }

func (w *world) housekeep() {
	w.desk.Expire()
	err := w.desk.Forward(w.ctx)
	if w.say("the desk forwards: %v", err); err == nil && w.model.rolledBack {
		w.model.rolledBack = false
		w.backUp() // restoring the other side from the same old backup would amount to losing both
	}
}

func (w *world) wait() {
	w.now = w.now.Add(pick(w, time.Minute, time.Minute, 15*time.Minute, 70*time.Minute))
}

func (w *world) jumpClock() {
	w.latest = max(w.latest, w.clock())
	w.skew = pick(w, 0, 0, -10*time.Minute, 2*time.Hour, 2*time.Hour, 26*time.Hour, 8*24*time.Hour)
	w.say("the clock is off by %s", w.skew)
}

// crash cuts a process's power now, or arranges its death at one of its next syncs.
func (w *world) crash() {
	p := pick(w, w.deskProcess, w.deskProcess, w.signerProcess)
	p.keep, p.failSync = pick(w, 0, 100), w.chance(30)
	if w.chance(70) {
		p.fuse.Store(1 + w.rng.Int64N(5))
		return
	}
	p.keep = 0
	if p.die(); p == w.signerProcess {
		w.restartSigner(p.bury())
	}
}

func (w *world) backUp() {
	if !w.model.rolledBack {
		w.backups = [2]*vfs.MemFS{w.deskProcess.image(0), w.signerProcess.image(0)}
	}
}

// restore puts back the desk's folder, the signer's or both: by the command, or by copying files,
// which only the other side's memory gives away.
func (w *world) restore() {
	if w.model.rolledBack {
		return
	}
	which, byCommand := pick(w, "desk", "desk", "signer", "signer", "both"), w.chance(60)
	byCommand = byCommand || which == "both"
	w.say("the owner restores %s; by command: %v", which, byCommand)
	w.model.restored(which, byCommand)
	if which != "desk" {
		w.signerProcess.bury()
		if w.restartSigner(w.backups[1].CrashClone(vfs.CrashCloneCfg{})); byCommand {
			w.machine.Do(domain.ActorSigner, func(t *desk.Txn) { signing.NewEpoch(t, *t.Authority(), w.random(), "restored") })
		}
	}
	if which != "signer" {
		w.deskProcess.bury()
		if w.startDesk(w.backups[0].CrashClone(vfs.CrashCloneCfg{})); byCommand {
			w.desk.Do(domain.Owner, func(t *desk.Txn) { t.Restored("restored") })
		}
	}
}
