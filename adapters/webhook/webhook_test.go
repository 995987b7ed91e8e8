package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

var secret = []byte("a signing key of thirty-two bytes")

type delivery struct {
	header http.Header
	body   []byte
}

// receiver stands in for the owner's server, for ntfy and for Slack.
type receiver struct {
	*httptest.Server
	status     atomic.Int32
	deliveries chan delivery
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{deliveries: make(chan delivery, 1000)}
	r.status.Store(http.StatusOK)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.deliveries <- delivery{request.Header, body}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(r.status.Load()))
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) target(name string) config.Webhook {
	return config.Webhook{Name: name, Format: config.Standard, URL: r.URL + "/APIKEY", Secret: secret, Events: config.Notices()}
}

// scene is a desk with one hook, whose rounds the test runs itself.
type scene struct {
	*desktest.Desk
	*receiver
	t       *testing.T
	config  Config
	pace    pace
	hook    *hook
	log     bytes.Buffer
	mandate string
	asked   int
}

func newScene(t *testing.T, adjust ...func(*scene)) *scene {
	s := &scene{Desk: desktest.New(t), receiver: newReceiver(t), t: t, pace: pace{timeout: time.Minute, burst: 100, refill: time.Hour}}
	s.Agent("buyer")
	s.mandate = s.Grant("buyer", desk.AssetTerms{Asset: "MDT", Windows: []string{"24h=100"}})
	s.config = Config{Hooks: []config.Webhook{s.target("phone")}, StateDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(&s.log, nil))}
	for _, change := range adjust {
		change(s)
	}
	s.start()
	return s
}

// start opens the hook from its file alone, as after a crash.
func (s *scene) start() {
	s.config.Desk, s.config.Journal = s.Desk.Desk, s.Journal
	hooks, err := open(s.config, s.pace)
	s.Must(err)
	s.hook = hooks[0]
}

func (s *scene) ask() desk.Receipt {
	s.asked++
	return s.Request("buyer", fmt.Sprint("request-", s.asked), "Supplier", "1")
}

func (s *scene) stick(code domain.Code) {
	choice := s.Choice(s.Approve(s.ask()))
	s.Do(domain.ActorDesk, func(t *desk.Txn) {
		t.Note(&domain.OperationStarted{About: domain.About{Operation: choice.Operation}},
			&domain.StepStuck{StepID: domain.StepID{Operation: choice.Operation}, Code: code, Detail: "a source's own words"})
	})
}

// round checks that one round makes exactly one delivery for each wanted text.
func (s *scene) round(want ...string) (got []delivery) {
	s.t.Helper()
	s.hook.round(s.t.Context())
	for len(s.deliveries) > 0 {
		got = append(got, <-s.deliveries)
	}
	if len(got) != len(want) {
		s.t.Fatalf("want %q, got %s", want, got)
	}
	for i := range got {
		if !bytes.Contains(got[i].body, []byte(want[i])) {
			s.t.Fatalf("want %q in %s", want[i], got[i].body)
		}
	}
	return got
}

func TestAWaitingRequestIsAnnouncedOnceWithASignatureAndALink(t *testing.T) {
	s := newScene(t)
	receipt := s.ask()
	got := s.round("buyer asks: Send 1 MDT to Supplier")[0]
	key, err := standardwebhooks.NewWebhookRaw(secret)
	s.Must(err)
	s.Must(key.Verify(got.body, got.header))
	var body payload
	s.Must(json.Unmarshal(got.body, &body))
	if body.Type != config.ApprovalWanted || body.Data.Link != *receipt.ApprovalURL || body.Data.Operation != "buyer/request-1" {
		t.Errorf("got %+v", body)
	}
	s.round()
	s.start()
	s.round()
}

func TestANewHookStartsAtThePresent(t *testing.T) {
	s := newScene(t, func(s *scene) { s.ask(); s.stick(domain.NotMined) })
	s.round()
}

func TestRequestsThatNeedNobodyAreNotAnnounced(t *testing.T) {
	s := newScene(t)
	s.Approve(s.ask())
	s.Request("buyer", "denied", desktest.Stranger, "1")
	s.round()
	s.ask()
	s.Advance(8 * 24 * time.Hour)
	s.round()
}

func TestNothingIsLostOverARestart(t *testing.T) {
	s := newScene(t)
	s.stick(domain.NotMined)
	s.stick(domain.SourcesContradict)
	s.ask()
	s.Restart()
	s.start()
	s.round(`"type":"approval.wanted"`, `"type":"step.stuck"`, `"type":"sources.contradict"`)
}

func TestARetryAfterACrashHasTheSameIDAndBody(t *testing.T) {
	s := newScene(t)
	s.status.Store(http.StatusServiceUnavailable)
	s.ask()
	first := s.round("asks")[0]
	s.Advance(time.Hour)
	s.start()
	s.status.Store(http.StatusNoContent)
	second := s.round(string(first.body))[0]
	if id := first.header.Get("Webhook-Id"); id == "" || id != second.header.Get("Webhook-Id") {
		t.Errorf("ids: %v, then %v", first.header, second.header)
	}
	s.round()
}

func TestARetryIsDroppedOnceTheOwnerHasDecided(t *testing.T) {
	s := newScene(t)
	s.status.Store(http.StatusInternalServerError)
	receipt := s.ask()
	s.round("asks")
	s.Approve(receipt)
	s.round()
}

func TestRetriesBackOffUpToACap(t *testing.T) {
	s := newScene(t, func(s *scene) { s.pace.firstRetry, s.pace.lastRetry = time.Hour, 3*time.Hour })
	s.status.Store(http.StatusTooManyRequests)
	s.ask()
	for _, hours := range []time.Duration{1, 2, 3, 3} {
		s.round("asks")
		s.round()
		if wait := time.Until(s.hook.retryAt).Round(time.Hour); wait/time.Hour != hours {
			t.Errorf("want %d hours, got %s", hours, wait)
		}
		s.hook.retryAt = time.Time{}
	}
}

func TestARefusedMessageBlocksNoOther(t *testing.T) {
	s := newScene(t)
	s.status.Store(http.StatusBadRequest)
	s.ask()
	s.stick(domain.FeeCeiling)
	s.round("asks")
	s.round("FEE_CEILING")
}

func TestALoopingAgentCannotFloodTheOwnerOrHideATrouble(t *testing.T) {
	s := newScene(t, func(s *scene) { s.pace.burst = 2 })
	for range 30 {
		s.ask()
	}
	s.round("30 requests are waiting")
	s.ask()
	s.round("asks")
	for range 20 {
		s.ask()
		s.round()
	}
	for range 3 {
		s.stick(domain.NotMined)
	}
	s.round("And 2 more")
	s.start() // the allowance is full again
	s.round("51 requests are waiting")
}

func TestABudgetIsReportedOnceForEachCrossing(t *testing.T) {
	s := newScene(t)
	s.Pay("buyer", "a", "Supplier", "79.999999")
	s.round()
	s.Pay("buyer", "b", "Supplier", "0.000001")
	s.round("buyer has used 80% of 100 MDT in any 24 hours on the synthetic ledger; 20 MDT is left.")
	s.start()
	s.Pay("buyer", "c", "Supplier", "5")
	s.round()
	s.Advance(25 * time.Hour)
	s.round()
	s.Pay("buyer", "d", "Supplier", "50")
	s.round()
	s.Commit(s.ProposeAmendment(s.mandate, 1, desk.Terms{
		Agent: "buyer", Assets: []desk.AssetTerms{{Asset: "MDT", Windows: []string{"24h=55"}}}, To: []string{desktest.Supplier}, Expires: "1d",
	}))
	s.round("90% of 55 MDT")
}

// standInSigner answers status calls only.
type standInSigner struct {
	desk.Signer
	build domain.Hash
	err   error
}

func (s standInSigner) Status(context.Context) (desk.SignerStatus, error) {
	return desk.SignerStatus{Build: s.build}, s.err
}

func TestASignerThatStaysAwayIsReportedOnceForEachOutage(t *testing.T) {
	s := newScene(t, func(s *scene) { s.pace.signerGrace = time.Hour })
	outlast := func(want ...string) {
		t.Helper()
		s.round()
		s.round()
		if !s.hook.downSince.IsZero() {
			s.hook.downSince = time.Now().Add(-2 * time.Hour)
		}
		s.round(want...)
	}
	s.Signer = standInSigner{err: errors.New("refused")}
	outlast() // this desk never had a signer
	s.Do(domain.ActorDesk, func(t *desk.Txn) {
		t.Note(&domain.SignerPaired{Authority: domain.Authority{Desk: t.Authority().Desk, Epoch: domain.Hash{1}}})
	})
	outlast("locked or not running")
	s.start()
	outlast()
	s.Signer = standInSigner{build: s.Build}
	outlast()
	s.Signer = standInSigner{build: domain.Hash{2}}
	outlast("trusted build")
}

func TestOnlyTheChosenKindsAreSent(t *testing.T) {
	s := newScene(t, func(s *scene) { s.config.Hooks[0].Events = []config.Notice{config.SourcesContradict} })
	s.ask()
	s.Pay("buyer", "most", "Supplier", "90")
	s.stick(domain.NotMined)
	s.stick(domain.SourcesContradict)
	s.round("sources disagree")
}

func TestPresetsCarryNoAgentTextAndNoMarkup(t *testing.T) {
	for format, want := range map[config.Format]string{config.Ntfy: "<!channel> & Co", config.Slack: `\u0026lt;!channel\u0026gt; \u0026amp; Co`} {
		s := newScene(t, func(s *scene) {
			s.config.Hooks[0] = config.Webhook{Name: "phone", Format: format, URL: s.URL, Token: "tk_1", Events: config.Notices()}
		})
		s.Agent("writer")
		s.GrantTerms(desk.Terms{Agent: "writer", Assets: []desk.AssetTerms{{Asset: "MDT", Total: "9"}}, To: []string{"<!channel> & Co=" + desktest.Printer}, Expires: "1d"})
		_, err := s.PlanTransfers(t.Context(), "writer", desk.TransferRequest{
			OperationID: "www.example.org", Memo: "AGENT\r\nActions: view", Transfers: []desk.TransferLine{{To: desktest.Printer, Amount: "1", Reference: "AGENT"}},
		})
		s.Must(err)
		got := s.round(want)[0]
		const link = "http://localhost:4327/operations/writer/www.example.org"
		whole := fmt.Sprintf("%s", got)
		if rest := strings.ReplaceAll(whole, link, ""); rest == whole || strings.Contains(rest, "AGENT") || strings.Contains(rest, "example") {
			t.Errorf("%s: %s", format, whole)
		}
		if got.header.Get("Authorization") != "Bearer tk_1" || format == config.Ntfy && got.header.Get("Click") != link {
			t.Errorf("%s: %v", format, got.header)
		}
	}
}

func TestRedirectsAreNotFollowedAndNoURLIsLoggedOrStored(t *testing.T) {
	s := newScene(t)
	s.status.Store(http.StatusTemporaryRedirect)
	s.ask()
	s.round("asks")
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	s.hook.target.URL = broken.URL + "/APIKEY"
	s.round()
	stored, err := os.ReadFile(s.hook.path)
	s.Must(err)
	all := s.log.String() + string(stored)
	if !strings.Contains(all, "redirects are not followed") || !strings.Contains(all, "connection failed") || strings.Contains(all, "APIKEY") || strings.Contains(all, "127.0.0.1") {
		t.Error(all)
	}
}

func TestUnusableStateStillAnnouncesWhatWaits(t *testing.T) {
	for _, stored := range []string{"{", `{"cursor":{"seq":1000}}`, `{"cursor":{"seq":1}}`} {
		s := newScene(t)
		s.ask()
		s.Must(os.WriteFile(filepath.Join(s.config.StateDir, "phone.json"), []byte(stored), 0o600))
		s.start()
		s.round("asks")
	}
}

func TestAHungReceiverDelaysNeitherAnotherHookNorShutdown(t *testing.T) {
	s := newScene(t)
	reached, release := make(chan struct{}), make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(reached); <-release }))
	defer hung.Close()
	defer close(release)
	dead := s.target("dead")
	dead.URL = hung.URL
	s.config.Hooks = []config.Webhook{dead, s.target("phone")}
	hooks, err := open(s.config, pace{gather: time.Millisecond, review: time.Hour, timeout: time.Hour, burst: 5, refill: time.Hour})
	s.Must(err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { runAll(ctx, hooks) })
	defer running.Wait()
	defer stop()
	for range 2 {
		s.ask()
		select {
		case <-s.deliveries:
			<-reached
		case <-time.After(time.Minute):
			t.Fatal("nothing was delivered")
		}
	}
}
