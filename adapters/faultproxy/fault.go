package faultproxy

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/sha3"
)

// SendMethod is the method that broadcasts a signed transaction.
const SendMethod = "eth_sendRawTransaction"

// A Fault is what happens to a call in place of its honest reply.
type Fault struct {
	// forwards says that the source handles the call first.
	forwards bool
	// only, if set, is the one method that the fault makes sense for.
	only  string
	reply func(http.ResponseWriter, *http.Request, call)
}

// Down cuts the connection. The source never sees the call.
func Down() Fault {
	return Fault{reply: func(http.ResponseWriter, *http.Request, call) { panic(http.ErrAbortHandler) }}
}

// LoseReply lets the source handle the call, then cuts the connection.
func LoseReply() Fault { return Down().AfterForwarding() }

// Hang says nothing until the client gives up.
func Hang() Fault {
	return Fault{reply: func(_ http.ResponseWriter, r *http.Request, _ call) { <-r.Context().Done() }}
}

// Throttle answers 429, with Retry-After rounded up to whole seconds.
func Throttle(retryAfter time.Duration) Fault {
	seconds := strconv.Itoa(int((retryAfter + time.Second - 1) / time.Second))
	return Fault{reply: func(w http.ResponseWriter, _ *http.Request, _ call) {
		w.Header().Set("Retry-After", seconds)
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	}}
}

// Error answers a JSON-RPC error inside HTTP 200.
func Error(code int, text string) Fault {
	return Fault{reply: func(w http.ResponseWriter, _ *http.Request, c call) {
		c.fail(w, &rpcError{Code: code, Message: text})
	}}
}

// BadGateway answers 502 with an HTML page.
func BadGateway() Fault {
	return Fault{reply: func(w http.ResponseWriter, _ *http.Request, _ call) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html><body><h1>502 Bad Gateway</h1></body></html>\n")
	}}
}

// Swallow answers a sent transaction with its right hash, and drops it. Other methods are untouched.
func Swallow() Fault {
	return Fault{only: SendMethod, reply: func(w http.ResponseWriter, _ *http.Request, c call) {
		var text string
		if len(c.Params) == 1 && json.Unmarshal(c.Params[0], &text) == nil {
			if raw, err := hex.DecodeString(strings.TrimPrefix(text, "0x")); err == nil {
				hash := sha3.NewLegacyKeccak256()
				hash.Write(raw)
				c.succeed(w, fmt.Appendf(nil, `"0x%x"`, hash.Sum(nil)))
				return
			}
		}
		c.fail(w, &rpcError{Code: -32602, Message: "expected one transaction in hexadecimal"})
	}}
}

// AfterForwarding returns the same fault, except that the source handles the call first.
func (f Fault) AfterForwarding() Fault {
	f.forwards = true
	return f
}

func (f Fault) suits(method string) bool { return f.only == "" || f.only == method }

type rule struct {
	method string
	fault  Fault
	// left is how many more calls the rule applies to, or unlimited.
	left int
}

const unlimited = -1

// Inject applies a fault to every call of a method until stop or Heal is called.
// Where several faults match a call, the one injected first applies.
func (p *Proxy) Inject(method string, fault Fault) (stop func()) {
	r := &rule{method: method, fault: fault, left: unlimited}
	p.add(r)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.left = 0
	}
}

// InjectNext applies a fault to the next n calls of a method.
func (p *Proxy) InjectNext(n int, method string, fault Fault) {
	p.add(&rule{method: method, fault: fault, left: max(n, 0)})
}

func (p *Proxy) add(r *rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(slices.DeleteFunc(p.rules, func(old *rule) bool { return old.left == 0 }), r)
}

type chaos struct {
	random *rand.Rand
	rate   float64
	faults []Fault
}

// Chaos gives a share of calls, rate from 0 to 1, a fault picked at random from faults. With none
// given it picks from the transient ones: cut connections, lost replies, throttling, 502s, passing
// errors and swallowed transactions. The same seed and order of calls give the same faults.
func (p *Proxy) Chaos(seed uint64, rate float64, faults ...Fault) {
	if len(faults) == 0 {
		faults = []Fault{
			Down(), LoseReply(), Throttle(time.Second), BadGateway(), BadGateway().AfterForwarding(),
			Error(-32016, "over rate limit"), Error(-32603, "internal error").AfterForwarding(), Swallow(),
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chaos = &chaos{random: rand.New(rand.NewPCG(seed, 0)), rate: rate, faults: faults} //nolint:gosec // A run must be repeatable.
}

// faultFor returns the fault for one call, or nil. The caller holds p.mu.
func (p *Proxy) faultFor(method string) *Fault {
	for _, r := range p.rules {
		if r.left != 0 && (r.method == method || r.method == AnyMethod) && r.fault.suits(method) {
			if r.left != unlimited {
				r.left--
			}
			return &r.fault
		}
	}
	if p.chaos == nil || p.chaos.random.Float64() >= p.chaos.rate {
		return nil
	}
	suitable := slices.DeleteFunc(slices.Clone(p.chaos.faults), func(f Fault) bool { return !f.suits(method) })
	if len(suitable) == 0 {
		return nil
	}
	return &suitable[p.chaos.random.IntN(len(suitable))]
}
