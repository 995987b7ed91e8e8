package simulation

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const shopURL = "https://shop.example/goods"

// seller is a stand-in for the web. It charges what the URL's last segment says, and collects when it likes.
type seller struct{ w *world }

func (s seller) Probe(_ context.Context, order desk.Order, _ desk.Permit) (*desk.Offer, error) {
	defer s.w.meanwhile()
	amount, err := strconv.ParseUint(path.Base(order.URL), 10, 64)
	price := desk.Price{ChainID: token.ChainID, Domain: network.Domains[0], Payee: payees[0], Amount: domain.NewAmount(amount), Seconds: 120, Ticket: []byte(order.URL)}
	return &desk.Offer{Method: order.Method, URL: order.URL, Prices: []desk.Price{price}}, err
}

func (s seller) Buy(_ context.Context, ticket []byte, signed domain.SignedVoucher, _ desk.Permit) (*desk.Answer, error) {
	w, v := s.w, signed.Voucher
	defer w.meanwhile()
	l := w.model.lines[v.Value.Uint64()]
	w.say("the desk sends a voucher for %s, valid before %s", v.Value, v.ValidBefore)
	switch {
	case l == nil || v.To != l.to || string(ticket) != l.op.purchase.URL || domain.Hash(signed.Signature) != v.Digest(token.ChainID, network.Domains[0]):
		w.failf("Exact: the voucher %+v is not what was asked for and signed", v)
	case l.voucher != nil && *l.voucher != v && !l.op.forgotten:
		w.failf("Once: %s is out as two vouchers", l.op.key())
	}
	w.model.permitted(l)
	if l.voucher, w.vouchers = &v, append(w.vouchers, v); w.chance(70) {
		w.chain.presented = append(w.chain.presented, v)
	}
	if w.fault(25) {
		return nil, domain.Errorf(domain.SellerUnavailable, "the connection broke")
	}
	return &desk.Answer{Status: pick(w, http.StatusOK, http.StatusOK, http.StatusPaymentRequired, http.StatusBadGateway), Body: ticket}, nil
}

func (seller) Order(ticket []byte) (desk.Order, error) { return desk.Order{URL: string(ticket)}, nil }

func (key) SignVoucher(v domain.Voucher, chainID uint64, d domain.TokenDomain) ([]byte, error) {
	return new(v.Digest(chainID, d))[:], nil
}

func (w *world) buy() {
	op := &operation{agent: pick(w, agents...)}
	op.request.OperationID = fmt.Sprint("buy-", len(w.model.operations))
	price := fmt.Sprint(w.model.newLine(op, payees[0], pick[uint64](w, 1, 5, 20, 40)).amount)
	op.purchase = &desk.PurchaseRequest{OperationID: op.request.OperationID, Order: desk.Order{URL: shopURL + "/" + price}, MaxAmount: domain.AmountText(price)}
	w.model.operations = append(w.model.operations, op)
	w.payURL(op)
}

// payURL does not wait for the seller: the desk's task runs as an action of its own.
func (w *world) payURL(op *operation) {
	impatient, giveUp := context.WithCancel(w.ctx)
	giveUp()
	bought, err := w.desk.PayURL(impatient, op.agent, *op.purchase)
	if w.say("%s buys %s: %v", op.key(), op.purchase.URL, err); err == nil {
		w.model.told(op, *bought.Receipt)
	}
}

func (w *world) runTask() {
	if len(w.tasks) > 0 {
		i := w.rng.IntN(len(w.tasks))
		task := w.tasks[i]
		w.tasks = slices.Delete(w.tasks, i, i+1)
		task(w.ctx)
	}
}

// collect presents a recent voucher, whatever the seller answered at the time.
func (w *world) collect() {
	if len(w.vouchers) > 0 {
		w.chain.presented = append(w.chain.presented, pick(w, w.vouchers[max(len(w.vouchers)-3, 0):]...))
	}
}

func (r *rail) sightVoucher(watch domain.Watch, head, final *block) domain.Sighting {
	v := watch.Step.Voucher(watch.Late)
	b := r.w.chain.collected(v, head.number)
	switch {
	case b == nil && expired(v, final):
		return domain.Sighting{Reading: domain.Agreed, Conflict: &domain.Conflict{Block: final.number, BlockHash: final.hash}}
	case b == nil:
		return domain.Sighting{Reading: domain.Agreed}
	}
	used := domain.Log{Address: token.Address, Topics: []domain.Hash{domain.VoucherUsedTopic, wallet.Word(), v.Nonce}}
	seen := sighting(b, &mined{signed: signed{hash: domain.Keccak(v.Nonce[:])}}, head, b.number <= final.number)
	seen.Mined.Logs = []domain.Log{used, transferLog(v.To, v.Value.Uint64())}
	return seen
}
