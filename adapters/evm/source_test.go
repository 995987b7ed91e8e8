package evm_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/evm"
	"github.com/mandate-desk/mandate/adapters/faultproxy"
	"github.com/mandate-desk/mandate/domain"
)

func TestNewRefusesSourcesThatCannotCheckEachOther(t *testing.T) {
	const keyed = "https://rpc.example/s3cr3tkey"
	for phrase, urls := range map[string][]string{
		"at least two":        {keyed},
		"the same rpc URL":    {keyed, keyed},
		"rpc URL 2 of":        {keyed, "wss://rpc.example/s3cr3tkey"},
		"must start with htt": {keyed, "https://rpc.example:port/s3cr3tkey"},
	} {
		_, err := evm.New(config.Network{RPC: urls})
		if wantError(t, err, domain.InvalidInput, phrase); strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%v", err)
		}
	}
}

func TestARailIsSilentUntilAskedAndAfterClose(t *testing.T) {
	f := start(t)
	f.rail.Close()
	f.wantReadError(domain.SourceUnavailable, "")
	if n := f.proxies[0].Count(anyMethod) + f.proxies[1].Count(anyMethod); n != 0 {
		t.Errorf("%d calls", n)
	}
}

func TestNoFailureShowsTheKeyInAURL(t *testing.T) {
	f := start(t)
	keyed := strings.Replace(f.proxies[1].URL(), "://", "://alice:pa55word@", 1) + "/v3/PathKey123?apikey=QueryKey456"
	f.network.RPC[1] = keyed
	f.restart()
	w := f.pay()
	hash, raw := f.sign(&domain.Watch{Step: w.Step}, roomy)
	echo := "bad key pathkey123 or QueryKey456 for alice:pa55word at " + keyed + "\x1b[2J\n" + strings.Repeat("and so on ", 1000)
	wantClean := func(text string) {
		t.Helper()
		for _, secret := range []string{"pathkey", "querykey", "pa55word", "alice", "\x1b", "\n"} {
			if strings.Contains(strings.ToLower(text), secret) || len(text) > 600 || !strings.Contains(text, "source 2 (127.0.0.1:") {
				t.Fatalf("looking for %q: %s", secret, text)
			}
		}
	}
	for _, spoil := range []func(method string){
		func(method string) { f.proxies[1].Inject(method, faultproxy.Error(-32000, echo)) },
		func(method string) { f.proxies[1].Inject(method, faultproxy.Down()) },
		func(method string) { say(f.proxies[1], method, fmt.Sprintf("%q", keyed)) },
	} {
		f.restart()
		spoil(getReceipt)
		wantClean(f.want(w, domain.Unavailable, "").Detail)
		spoil(send)
		wantClean(f.rail.Send(t.Context(), hash, raw).Detail)
		spoil(getBlock)
		_, err := f.ask()
		wantClean(fmt.Sprint(err))
		health := f.rail.Diagnose(t.Context())[1]
		wantClean(health.Label + " " + health.Problem)
		f.heal()
	}
}

func TestRedirectsAndEndlessRepliesAreRefused(t *testing.T) {
	f := start(t)
	var followed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/target", http.StatusTemporaryRedirect)
		case "/endless":
			for chunk := bytes.Repeat([]byte(" "), 1<<20); ; {
				if _, err := w.Write(chunk); err != nil {
					return
				}
			}
		case "/locked":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			followed.Store(true)
		}
	}))
	defer server.Close()
	for path, phrase := range map[string]string{"/moved": "redirects", "/endless": "more than 8 MiB", "/locked": "check the key"} {
		f.network.RPC[1] = server.URL + path
		f.restart()
		f.wantReadError(domain.SourceUnavailable, phrase)
	}
	if followed.Load() {
		t.Error("followed a redirect")
	}
}

func TestDiagnoseDescribesEachSource(t *testing.T) {
	f := startWith(t, devnet.Amsterdam, 5)
	f.mine(finalityDepth)
	f.proxies[1].Lag(2)
	f.proxies[2].HideFinalized()
	say(f.proxies[3], "eth_chainId", `"0x1"`)
	f.proxies[4].Inject(anyMethod, faultproxy.Down())
	got := f.rail.Diagnose(t.Context())
	if well := got[0]; !well.RightChain || well.Head != f.height() || well.Finalized != f.height()-finalityDepth || well.Lag != 0 || well.Problem != "" {
		t.Errorf("a healthy source: %+v", well)
	}
	if got[1].Lag != 2 || !strings.Contains(got[2].Problem, "no finalized block") ||
		!got[3].Reachable || got[3].RightChain || got[4].Reachable || got[4].Problem != "broke the connection" {
		t.Errorf("got %+v", got[1:])
	}
}
