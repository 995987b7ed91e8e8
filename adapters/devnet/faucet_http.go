package devnet

import (
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/time/rate"
)

const (
	faucetEther       = 10
	faucetUSDC        = 1000_000_000
	maxFaucetBody     = 1024
	faucetPerSecond   = 1
	faucetBurst       = 20
	faucetRequestHelp = `POST an address (0x and 40 hex digits): bare, as address=0x… or as {"address":"0x…"}`
)

// FaucetReply is the JSON that the faucet answers once its gift is mined. Amounts are in base units.
type FaucetReply struct {
	Address string `json:"address"`
	Wei     string `json:"wei"`
	Token   string `json:"token"`
	Units   string `json:"units"`
	Block   uint64 `json:"block"`
}

// Faucet returns a handler that gives 10 ETH and 1000 USDC to the address in a POST body, which is
// bare, a form or JSON, and at most 1 KiB. It serves a burst of 20 gifts, then one a second.
func (d *Devnet) Faucet() http.Handler {
	limiter := rate.NewLimiter(faucetPerSecond, faucetBurst)
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, faucetRequestHelp, http.StatusMethodNotAllowed)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxFaucetBody))
		if err != nil {
			http.Error(w, "the body must be at most 1 KiB", http.StatusRequestEntityTooLarge)
			return
		}
		account, err := requestedAddress(string(body))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if !limiter.Allow() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too many requests: try again in a second", http.StatusTooManyRequests)
			return
		}
		wei, units := Ether(faucetEther), big.NewInt(faucetUSDC)
		block, err := d.mineCalls(faucetCall{to: &account, value: wei}, faucetCall{to: &USDC, data: MintCall(account, units)})
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(FaucetReply{
			Address: account.Hex(), Wei: wei.String(), Token: USDC.Hex(), Units: units.String(), Block: block.NumberU64(),
		})
	}))
}

// requestedAddress goes by the body and not by Content-Type, because curl labels everything a form.
func requestedAddress(body string) (common.Address, error) {
	text := strings.TrimSpace(strings.TrimPrefix(body, "\ufeff"))
	var request struct{ Address string }
	if json.Unmarshal([]byte(text), &request) == nil {
		text = request.Address
	} else if form, err := url.ParseQuery(text); err == nil && form.Has("address") {
		text = form.Get("address")
	}
	text = strings.TrimSpace(text)
	if !common.IsHexAddress(text) {
		return common.Address{}, errors.New(faucetRequestHelp)
	}
	return common.HexToAddress(text), nil
}
