package facilitator_test

import (
	"bytes"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/faultproxy"
	"github.com/mandate-desk/mandate/domain"
)

func TestRefusalsNameTheirCauseAndCostNeitherGasNorARecord(t *testing.T) {
	s := start(t)
	edited := func(edit func(*payment)) *payment { return s.pay(s.payer, edit) }
	forged := func(edit func(signature []byte)) *payment {
		p := s.pay(s.payer)
		edit(p.Signature)
		return p
	}
	stranger, short, elsewhere := domain.Address{0x66}, s.pay(s.payer), s.pay(s.payer)
	short.Signature = short.Signature[:64]
	s.must(s.chain.Transact(devnet.USDC, elsewhere.Call(usdc.Token).Data))
	for _, c := range []struct {
		name, reason string
		payment      *payment
	}{
		{"version 3", "invalid_x402_version", edited(func(p *payment) { p.version = 3 })},
		{"upto", "unsupported_scheme", edited(func(p *payment) { p.scheme = "upto" })},
		{"permit2", "unsupported_scheme", edited(func(p *payment) { p.method = "permit2" })},
		{"another chain", "invalid_network", edited(func(p *payment) { p.network = "eip155:1" })},
		{"another token", "invalid_payment_requirements", edited(func(p *payment) { p.token.Token = stranger })},
		{"a stranger's payee", "invalid_payment_requirements", edited(func(p *payment) { p.To, p.payTo = stranger, stranger })},
		{"dust", "invalid_payment_requirements", edited(func(p *payment) { p.Value = domain.NewAmount(price - 1); p.amount = p.Value })},
		{"another name", "invalid_exact_evm_token_name_mismatch", edited(func(p *payment) { p.token.Name = "USD Coin" })},
		{"another version", "invalid_exact_evm_token_version_mismatch", edited(func(p *payment) { p.token.Version = "1" })},
		{"not to the seller", "invalid_exact_evm_recipient_mismatch", edited(func(p *payment) { p.To = stranger })},
		{"too much", "invalid_exact_evm_payload_authorization_value_mismatch", edited(func(p *payment) { p.Value = domain.NewAmount(price + 1) })},
		{"early", "invalid_exact_evm_payload_authorization_valid_after", edited(func(p *payment) { p.ValidAfter = seconds(time.Hour) })},
		{"within the margin", "invalid_exact_evm_payload_authorization_valid_before", edited(func(p *payment) { p.ValidBefore = seconds(5 * time.Second) })},
		{"somebody else's money", "invalid_exact_evm_signature", edited(func(p *payment) { p.From = stranger })},
		{"a short signature", "invalid_exact_evm_signature", short},
		{"v of 0 or 1", "invalid_exact_evm_signature", forged(func(signature []byte) { signature[64] -= 27 })},
		{"high s", "invalid_exact_evm_signature", forged(func(signature []byte) {
			new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(signature[32:64])).FillBytes(signature[32:64])
			signature[64] = 27 + 28 - signature[64]
		})},
		{"a poor payer", "invalid_exact_evm_insufficient_balance", s.pay(s.newPayer(price - 1))},
		{"paid elsewhere", "invalid_exact_evm_transaction_simulation_failed", elsewhere},
	} {
		if got := s.verify(c.payment); got.status != http.StatusOK || got.IsValid || got.InvalidReason != c.reason {
			t.Errorf("verify, %s: %+v", c.name, got)
		}
		if got := s.settle(c.payment); got.status != http.StatusOK || got.Success || got.ErrorReason != c.reason || got.Transaction != "" {
			t.Errorf("settle, %s: %+v", c.name, got)
		}
	}
	good := s.pay(s.payer)
	for range 2 {
		if got := s.verify(good); !got.IsValid || got.Payer != good.From.String() {
			t.Errorf("a good payment: %+v", got)
		}
	}
	s.expect(1, 0)
	if dump := s.journal("dump"); strings.Contains(dump, "operation.") || !strings.Contains(dump, "mandate.granted") {
		t.Errorf("the journal has:\n%s", dump)
	}
}

func TestItListsWhatItSupportsAndBoundsWhatItReads(t *testing.T) {
	s := start(t)
	response, err := http.Get(s.URL + "/supported")
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	want := fmt.Sprintf(`{"kinds":[{"x402Version":2,"scheme":"exact","network":"eip155:84532"},{"x402Version":1,"scheme":"exact","network":"base-sepolia"}],`+
		`"extensions":[],"signers":{"eip155:*":["%s"]}}`+"\n", s.GasKey)
	if s.must(err); string(body) != want {
		t.Errorf("it supports %s", body)
	}
	for status, body := range map[int][]byte{http.StatusBadRequest: []byte("{"), http.StatusRequestEntityTooLarge: bytes.Repeat([]byte(" "), 256<<10+1)} {
		if got := post(s.URL+"/verify", body); got.status != status || got.InvalidReason != "invalid_payload" {
			t.Errorf("want %d, got %+v", status, got)
		}
	}
	s.restart("requests_per_second = 1000", "requests_per_second = 1")
	s.until("the rate limit", func() bool { return post(s.URL+"/verify", []byte("{}")).status == http.StatusTooManyRequests })
	if got := s.settle(s.pay(s.payer)); !got.Success {
		t.Errorf("verifications kept a settlement out: %+v", got)
	}
}

func TestAPassingRefusalDoesNotSpoilTheVoucher(t *testing.T) {
	s := start(t, `daily_gas = "5"`, `daily_gas = "0.000000000000000001"`)
	key := s.newPayer(1)
	p := s.pay(key)
	if got := s.settle(p); got.ErrorReason != "invalid_exact_evm_insufficient_balance" {
		t.Errorf("without money: %+v", got)
	}
	s.must(s.chain.Mint(devnet.USDC, crypto.PubkeyToAddress(key.PublicKey), big.NewInt(price)))
	s.until("the gas budget's refusal", func() bool { return strings.Contains(s.settle(p).ErrorMessage, "GAS_BUDGET") })
	s.restart()
	s.sources[1].Inject("eth_call", faultproxy.Down())
	if got := s.settle(p); got.status != http.StatusServiceUnavailable || got.ErrorReason != "unexpected_settle_error" {
		t.Errorf("with one source: %+v", got)
	}
	s.sources[1].Heal()
	s.until("both sources", func() bool { return s.verify(p).IsValid })
	if got := s.settle(p); !got.Success {
		t.Errorf("at last: %+v", got)
	}
	s.expect(1, 1)
}
