// Package facilitator serves x402's facilitator interface to sellers: /supported, /verify and /settle.
// It checks a payment against what the seller asked for; budget, nonces and recovery are its desk's.
package facilitator

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/x402"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

const (
	maxBodyBytes = 2 * x402.MaxMessageBytes // a payment and its requirements
	// maxUnanswered bounds the successes that are kept for sellers who have not come back for them.
	maxUnanswered = 100_000
)

// Config wires a facilitator.
type Config struct {
	// Desk serves nobody else, and has not started working yet. Its signer holds the gas key.
	Desk     *desk.Desk
	Owner    Owner
	Settings *config.Facilitator
	Logger   *slog.Logger
}

// Facilitator is an http.Handler.
type Facilitator struct {
	Config
	http.Handler

	markets map[uint64]*market // by chain id
	// unanswered holds the settlements for which no caller has been told of success.
	unanswered *lru.Cache[domain.OperationKey, struct{}]
	warnings   rate.Sometimes
}

// Open brings the desk's mandate in line with the settings.
func Open(ctx context.Context, c Config) (_ *Facilitator, err error) {
	f := &Facilitator{Config: c, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	if f.unanswered, err = lru.New[domain.OperationKey, struct{}](maxUnanswered); err != nil {
		return nil, err
	}
	for _, key := range f.Desk.NeverPaid(Requester) {
		f.unanswered.Add(key, struct{}{})
	}
	if err := f.establish(ctx); err != nil {
		return nil, err
	}
	offer := x402.Supported{Extensions: []string{}, Signers: map[string][]string{"eip155:*": {f.authority().Signer.String()}}}
	if offer.Kinds, err = f.openMarkets(); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /supported", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, offer) })
	mux.Handle("POST /verify", f.verifyHandler())
	mux.Handle("POST /settle", f.settleHandler())
	f.Handler = http.NewCrossOriginProtection().Handler(mux)
	return f, nil
}

func (f *Facilitator) verifyHandler() http.HandlerFunc {
	admit := f.gate(unexpectedVerifyError)
	return func(w http.ResponseWriter, r *http.Request) {
		c, no := admit(w, r, func(settlement domain.Settlement) *refusal {
			if err := f.Desk.PreflightSettlement(r.Context(), Requester, settlement); err != nil {
				return f.refusalOf(err, unexpectedVerifyError)
			}
			return nil
		})
		if no != nil {
			reply(w, no.status, x402.Verdict{InvalidReason: string(no.reason), InvalidMessage: no.message, Payer: c.payer})
			return
		}
		reply(w, http.StatusOK, x402.Verdict{Valid: true, Payer: c.payer})
	}
}

func (f *Facilitator) settleHandler() http.HandlerFunc {
	admit := f.gate(unexpectedSettleError)
	return func(w http.ResponseWriter, r *http.Request) {
		var answer x402.Result
		c, no := admit(w, r, func(settlement domain.Settlement) (no *refusal) {
			answer.Transaction, no = f.settle(r.Context(), settlement)
			return no
		})
		status := http.StatusOK
		answer.Success, answer.Network, answer.Payer = no == nil, c.network, c.payer
		if no != nil {
			status, answer.ErrorReason, answer.ErrorMessage = no.status, string(no.reason), no.message
		}
		reply(w, status, answer)
	}
}

// gate returns a function that reads and checks a call within the limits, and hands it to work. Each
// endpoint has its own, so that a flood of verifications cannot keep a seller from being paid.
func (f *Facilitator) gate(unexpected reason) func(http.ResponseWriter, *http.Request, func(domain.Settlement) *refusal) (echo, *refusal) {
	limiter := rate.NewLimiter(rate.Limit(f.Settings.Rate), f.Settings.Rate)
	return func(w http.ResponseWriter, r *http.Request, work func(domain.Settlement) *refusal) (c echo, _ *refusal) {
		busy := func(limit int, unit string) *refusal {
			w.Header().Set("Retry-After", "1")
			return refuse(unexpected, "the facilitator takes %d such calls %s", limit, unit).with(http.StatusTooManyRequests)
		}
		if !limiter.Allow() {
			return c, busy(f.Settings.Rate, "a second")
		}
		leave, err := f.Desk.Enter(string(unexpected))
		if err != nil {
			return c, busy(f.Desk.Limits.CallsInFlight, "at once")
		}
		defer leave()
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			return c, refuse(invalidPayload, "the body is larger than %d KiB", maxBodyBytes>>10).with(http.StatusRequestEntityTooLarge)
		}
		var request x402.FacilitatorRequest
		if err == nil {
			err = json.Unmarshal(body, &request)
		}
		if err != nil {
			return c, refuse(invalidPayload, "the body is not a payment with its requirements: %.200s", err).with(http.StatusBadRequest)
		}
		settlement, no := f.check(&request, &c)
		if no != nil {
			return c, no
		}
		return c, work(settlement)
	}
}

func reply[T x402.Supported | x402.Verdict | x402.Result](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}
