package signer

import (
	"context"
	"errors"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/evm"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

func TestSignedBytesPayOnChainAndTheSignerSeesThatItself(t *testing.T) {
	f, net := onDevnet(t), chain()
	f.check(errors.Join(net.Fund(common.Address(f.address), devnet.Ether(1)), net.Mint(devnet.USDC, common.Address(f.address), big.NewInt(100))))
	sums := []domain.Sum{{Asset: usdc, Amount: amount(70)}, {Asset: ether, Amount: amount(1)}}
	request := f.approved(f.request("owner/1", domain.Intent{Withdrawal: &domain.Withdrawal{To: domain.Address(f.greeting.Desk[:20]), Sums: sums}}))
	signature := f.signs(request)

	rail := must(evm.New(local(net.URLs()...)))
	defer rail.Close()
	rail.Send(t.Context(), signature.Hash, signature.Raw)
	f.check(net.Mine(2))
	if paid := must(net.TokenBalance(devnet.USDC, common.Address(f.greeting.Desk[:20]))); paid.Int64() != 70 {
		t.Fatalf("the recipient has %s", paid)
	}
	request.Asks[0].Step = 1
	for deadline := time.Now().Add(time.Minute); len(must(f.Sign(t.Context(), request)).Signatures) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if next := f.signs(request); next.Nonce != 1 {
		t.Errorf("the dependent step has nonce %d", next.Nonce)
	}
	for _, secret := range []string{passphrase, domain.Bytes(signature.Raw).String()[2:], net.URLs()[0]} {
		if strings.Contains(f.log.String(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestAskedAgainTheSignerRepeatsItsBytesAlsoAfterARestart(t *testing.T) {
	f := onDevnet(t).grant()
	request := f.payment(1, 5)
	first := f.signs(request)
	request.Asks[0].Late.MaxFee = amount(4e9)
	if !reflect.DeepEqual(f.signs(request), first) || !reflect.DeepEqual(f.start().signs(request), first) {
		t.Error("the answer changed")
	}
	if next := f.signs(f.payment(2, 5)); next.Nonce != first.Nonce+1 {
		t.Errorf("the next nonce is %d", next.Nonce)
	}
	if page := must(f.History(t.Context(), domain.Mark{})); len(page.Plans) != 2 || !reflect.DeepEqual(page.Plans[0].ApprovedPlan, request.ApprovedPlan) {
		t.Errorf("history is %+v", page)
	}
}

func TestPointersToZeroValuesCrossTheWire(t *testing.T) {
	sent := desk.ApprovedPlan{Intent: domain.Intent{Withdrawal: &domain.Withdrawal{}}, Facts: &domain.Facts{}, Authorization: &domain.Authorization{}}
	sent.Plan.Steps = []domain.Step{}
	var got desk.ApprovedPlan
	if err := decoding.Unmarshal(must(encoding.Marshal(sent)), &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("%+v became %+v: %v", sent, got, err)
	}
}

func TestConfigureReachesARunningSignerWhichCallsNothingWhileIdle(t *testing.T) {
	var requests atomic.Int64
	source := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer source.Close()
	f := setUp(t, local(source.URL+"/a-secret-key", source.URL+"/b")).start().pair().grant()
	if strings.Contains(string(must(os.ReadFile(f.folder.path(settingsFile)))), "a-secret-key") {
		t.Error("the settings show a URL")
	}
	time.Sleep(3 * workPolls * local().Poll) // there is no event to wait for
	if requests.Load() != 0 {
		t.Errorf("the idle signer made %d calls", requests.Load())
	}
	f.refuses("with broken sources", f.payment(1, 5), domain.SourceUnavailable)

	networks := []config.Network{local(chain().URLs()...)}
	if !must(must(Unlock(f.dir, passphrase)).Configure(t.Context(), "", networks)) {
		t.Error("the running signer was not told")
	}
	f.signs(f.payment(1, 5))
	if info := must(f.Info(t.Context())); info.NetworksDigest != NetworksDigest(networks) || info.Address != f.address || info.UserID != os.Getuid() {
		t.Errorf("info is %+v", info)
	}
}

func TestAHungSignerFailsCallsInsteadOfHoldingThem(t *testing.T) {
	f := setUp(t)
	listener := must(net.Listen("unix", f.socket))
	defer listener.Close()
	f.prompt = 50 * time.Millisecond
	if _, err := f.Sync(t.Context(), desk.SyncRequest{}); !errors.Is(err, errHung) {
		t.Errorf("got %v", err)
	}
	f.fails("taking a live socket", f.serve(), domain.WrongState)
}

func TestAStaleSocketIsReplacedButNoOtherFile(t *testing.T) {
	f := setUp(t)
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: f.socket}))
	listener.SetUnlinkOnClose(false)
	f.check(listener.Close())
	f.start().pair()
	f.fails("a second signer", Serve(t.Context(), f.dir, passphrase, f.options), domain.WrongState)
	f.stop()
	f.check(os.WriteFile(f.socket, nil, 0o600))
	f.fails("a plain file", f.serve(), domain.WrongState)
}

func TestTheSocketIsPrivateUnlessAGroupIsNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	f := setUp(t).start()
	mode := func(path string) os.FileMode { return must(os.Stat(path)).Mode().Perm() }
	if mode(f.socket) != 0o600 || mode(f.dir) != 0o700 {
		t.Errorf("the socket is %v in a folder that is %v", mode(f.socket), mode(f.dir))
	}
	f.stop()
	f.options.Group = must(user.LookupGroupId(must(user.Current()).Gid)).Name
	f.fails("a group in the key's folder", f.serve(), domain.InvalidInput)
	shared := shortDir(t)
	f.options.Socket = filepath.Join(shared, "s")
	if f.start(); mode(f.options.Socket) != 0o660 || mode(shared) != 0o710 {
		t.Errorf("the socket is %v in a folder that is %v", mode(f.options.Socket), mode(shared))
	}
	outsider := NewClient(t.TempDir(), f.options.Socket)
	outsider.prompt = f.prompt
	if card, found := outsider.Card(); !found || card.Signer != f.address {
		t.Error("a desk that cannot read the folder gets no card")
	}
	f.stop()
	f.check(os.Chmod(shared, 0o777))
	f.fails("a folder that anyone can write to", f.serve(), domain.InvalidInput)
}

func TestMalformedMessagesCostOnlyTheirOwnConnection(t *testing.T) {
	f := setUp(t).start()
	for _, message := range []string{"\xff\xff\xff\xff", "\x00\x00\x00\x02\xff\xff"} {
		conn := must(net.Dial("unix", f.socket))
		must(conn.Write([]byte(message)))
		if n, err := conn.Read(make([]byte, 1)); err == nil {
			t.Errorf("%q was answered with %d bytes", message, n)
		}
		conn.Close()
	}
	ask := func(method string, body any) error {
		_, err := call[none](context.Background(), f.Client, method, time.Minute, body)
		return err
	}
	f.fails("a body of another type", ask("Sign", "these bytes"), domain.InvalidInput)
	f.fails("an unknown call", ask("SignBytes", none{}), domain.CodeIdentityMismatch)
	f.fails("a huge request", ask("Sign", make([]byte, maxMessageBytes)), domain.LimitExceeded)
	for _, place := range []string{"..", filepath.Join(t.TempDir(), "out"), journalDir, "staging-1"} {
		f.fails("a checkpoint into "+place, ask("Checkpoint", place), domain.Unauthorized)
	}
	f.pair()
}
