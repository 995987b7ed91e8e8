// Package market gives tests a seller on a devnet, behind a layer of faults. Its facilitator is a
// stand-in: it checks terms and signature, and settles from the devnet's faucet.
package market

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/x402"
	"github.com/mandate-desk/mandate/domain"
)

// Token is the devnet's USDC, and Payee is whom the seller has paid.
var (
	Token = domain.TokenDomain{Token: domain.Address(devnet.USDC), Name: "USDC", Version: "2"}
	Payee = domain.Address{0: 0x5e, 19: 0x11}
)

// Fault stands between a paid request and the seller, whom serve lets answer.
type Fault func(w http.ResponseWriter, serve func(http.ResponseWriter))

// Market sells /v2/PRICE and /v1/PRICE, in base units of USDC. The goods are the request's body, or
// else "goods for" and its URL. /free costs nothing, and ?seconds=N sets the lifetime asked for.
type Market struct {
	URL string

	chain    *devnet.Devnet
	mu       sync.Mutex
	faults   []Fault
	vouchers []domain.SignedVoucher
}

// Open starts the seller and its facilitator.
func Open(tb testing.TB, chain *devnet.Devnet) *Market {
	m := &Market{chain: chain}
	facilitator := httptest.NewServer(http.HandlerFunc(m.facilitate))
	tb.Cleanup(facilitator.Close)
	shelves := http.NewServeMux()
	shelves.HandleFunc("/free", goods)
	for _, version := range []x402.Version{x402.V1, x402.V2} {
		shelves.HandleFunc("/v"+strconv.Itoa(int(version))+"/{price}", func(w http.ResponseWriter, r *http.Request) {
			price, _ := strconv.ParseUint(r.PathValue("price"), 10, 64)          // nobody pays a price of zero
			seconds, _ := strconv.ParseInt(r.URL.Query().Get("seconds"), 10, 64) // zero is the default
			terms := x402.Terms{ChainID: chain.ChainID(), Domain: Token, Payee: Payee, Amount: domain.NewAmount(price), Seconds: seconds}
			seller := x402.Seller{Facilitator: facilitator.URL, Terms: terms, Version: version, Description: "Test goods"}.Charge(http.HandlerFunc(goods))
			m.fault(r, version)(w, func(w http.ResponseWriter) { seller.ServeHTTP(w, r) })
		})
	}
	server := httptest.NewServer(shelves)
	tb.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

func goods(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	if n, _ := io.Copy(w, r.Body); n == 0 {
		_, _ = io.WriteString(w, "goods for "+r.URL.RequestURI()) //nolint:gosec // plain text, for a test
	}
}

// Next has the coming paid requests meet faults, one each.
func (m *Market) Next(faults ...Fault) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults = append(m.faults, faults...)
}

func (m *Market) fault(r *http.Request, version x402.Version) Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	fault := Fault(func(w http.ResponseWriter, serve func(http.ResponseWriter)) { serve(w) })
	if payment, err := x402.DecodeHeader[x402.Payment](r.Header.Get(version.PaymentHeader())); err == nil {
		if m.vouchers = append(m.vouchers, payment.Payload.Voucher()); len(m.faults) > 0 {
			fault, m.faults = m.faults[0], m.faults[1:]
		}
	}
	return fault
}

// Vouchers lists every voucher that has arrived, as often as it did.
func (m *Market) Vouchers() []domain.SignedVoucher {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.vouchers)
}

// Collect has a voucher paid, as anyone who holds it can.
func (m *Market) Collect(voucher domain.SignedVoucher) error {
	return m.chain.Transact(devnet.USDC, voucher.Call(Token.Token).Data)
}

func (m *Market) facilitate(w http.ResponseWriter, r *http.Request) {
	var request x402.FacilitatorRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	entry, terms, unusable := x402.ParseEntry(request.Version, request.Requirements)
	v := request.Payment.Payload.Voucher()
	valid := err == nil && unusable == nil && v.To == terms.Payee && v.Value == terms.Amount && signedByPayer(v, terms)
	switch {
	case r.URL.Path == "/verify":
		_ = json.NewEncoder(w).Encode(x402.Verdict{Valid: valid})
	case valid && m.Collect(v) == nil:
		_ = json.NewEncoder(w).Encode(x402.Result{Success: true, Network: entry.Network})
	default:
		_ = json.NewEncoder(w).Encode(x402.Result{Network: entry.Network, ErrorReason: "invalid_transaction_state"})
	}
}

func signedByPayer(v domain.SignedVoucher, terms x402.Terms) bool {
	if len(v.Signature) != domain.SignatureLength {
		return false
	}
	digest := v.Digest(terms.ChainID, terms.Domain)
	key, err := crypto.SigToPub(digest[:], append(slices.Clone(v.Signature[:64]), v.Signature[64]-27))
	return err == nil && domain.Address(crypto.PubkeyToAddress(*key)) == v.From
}

// LoseRequest breaks the connection before the seller sees the payment.
func LoseRequest(http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

// LoseReply breaks the connection once the seller has settled.
func LoseReply(_ http.ResponseWriter, serve func(http.ResponseWriter)) {
	serve(httptest.NewRecorder())
	panic(http.ErrAbortHandler)
}

// LoseBody breaks the connection halfway through the goods.
func LoseBody(w http.ResponseWriter, serve func(http.ResponseWriter)) {
	whole := httptest.NewRecorder()
	serve(whole)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// Answer replies with a status, and leaves the voucher uncollected.
func Answer(status int) Fault {
	return func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
		http.Error(w, http.StatusText(status), status)
	}
}

// AnswerAfterSettling takes the money, and replies with a status instead of the goods.
func AnswerAfterSettling(status int) Fault {
	return func(w http.ResponseWriter, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		Answer(status)(w, nil)
	}
}
