//go:build e2e

package workspace_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/adapters/doctor"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/workspace"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

func (s *site) browse(t *testing.T) *browser {
	b := launch(t)
	b.open(s.ws.SignInLink(false))
	b.see("Inbox")
	return b
}

// tour audits pages given as "NAME PATH".
func (s *site) tour(b *browser, pages ...string) {
	b.t.Helper()
	for _, page := range pages {
		name, path, _ := strings.Cut(page, " ")
		b.open(s.url + path)
		b.await(`!document.querySelector("[data-slow] noscript")`)
		b.audit(name)
	}
}

func TestEveryPageOfAnEmptyDeskIsAccessible(t *testing.T) {
	s := serve(t, desktest.New(t))
	b := s.browse(t)
	s.tour(b, "empty-inbox /", "empty-mandates /mandates", "empty-grant /mandates/new", "empty-contacts /contacts", "empty-activity /operations",
		"empty-agents /agents", "empty-wallet /wallet", "empty-keys /keys", "empty-health /health", "empty-purchases /purchases", "empty-runs /runs", "missing /nowhere")
	b.press("Sign out")
	b.audit("signin")
}

func TestEveryPageOfABusyDeskIsAccessible(t *testing.T) {
	const (
		hosting   = "0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed"
		printing  = "0xfb6916095ca1df60bb79ce92ce3ea74c37c5d359"
		lookAlike = "0x5aaeb6c1d04e7f2290ab41c6e8d3307b9f1beaed"
	)
	d := onchain.New(t)
	s := serve(t, d.Desk, func(c *workspace.Config) {
		c.Doctor = func(ctx context.Context) []desk.Finding {
			return doctor.Examine(ctx, doctor.Subject{DataDir: d.Dir, Desk: d.Desk.Desk, Journal: d.Journal})
		}
	})
	terms := desk.Terms{
		Agent: "buyer", To: []string{"Supplier=" + desktest.Supplier, "Hosting=" + hosting, "Print shop=" + printing}, NewRecipients: "ask", Expires: "30d", GasBudgets: []string{"0.5"},
		Assets: []desk.AssetTerms{{Asset: "USDC", PerTransfer: "200", Total: "900", Windows: []string{"24h=400"}, AutoApprove: "5"}},
	}
	mandate := d.Sign(d.ProposeGrant(terms)).Mandate.ID
	ask := func(id, memo string, lines ...desk.TransferLine) desk.Receipt {
		d.CatchUp()
		receipt, err := d.PlanTransfers(t.Context(), "buyer", desk.TransferRequest{OperationID: id, Memo: memo, Transfers: lines, ExecuteOnApproval: true})
		d.Must(err)
		return receipt
	}
	_, err := d.NameContact(hosting, "Hosting")
	d.Must(err)
	d.Sign(d.ProposeApproval([]desk.Choice{d.Choice(ask("hosting-dec", "December's servers.", desk.TransferLine{To: "Hosting", Amount: "84", Reference: "INV-2040"}))}))
	d.Settle()
	ask("too-much", "", desk.TransferLine{To: "Hosting", Amount: "250"})
	d.Reach(d.Start("samples", "USDC", "12"), domain.StepBroadcast)
	ask("hosting-urgent", "The host's email says that their address has changed.", desk.TransferLine{To: lookAlike, Amount: "84"})
	ask("hosting-jan", "January's servers and extra storage, as on the invoice.", desk.TransferLine{To: "Hosting", Amount: "96.5", Reference: "INV-2041"})

	b := s.browse(t)
	s.tour(b, "inbox /")
	ask("month-end", "", desk.TransferLine{To: "Print shop", Amount: "41.2", Reference: "PO-77"}, desk.TransferLine{To: "Hosting", Amount: "84", Reference: "INV-2040"})
	s.ws.KeyBackedUp = func() bool { return false }
	s.tour(b, "operation-waiting /operations/buyer/month-end", "operation-paid /operations/buyer/hosting-dec", "operation-denied /operations/buyer/too-much",
		"operation-sent /operations/buyer/samples", "activity /operations", "export /export", "mandates /mandates", "contacts /contacts", "agents /agents",
		"wallet /wallet", "health /health", "keys /keys")
	b.press("Make a viewer link")
	b.see("It works once")
	b.audit("link")
	s.tour(b, "grant /mandates/"+mandate+"/amend")
	b.fill("cap0", "90")
	b.press("Read it back")
	b.see("At most 200 USDC per transfer.", "At most 90 USDC per transfer.", "1 request would have fared otherwise")
	b.audit("change-amend")
	b.press("Freeze")
	s.tour(b, "frozen /")
}

func TestAMandatesChartIsAccessible(t *testing.T) {
	s := serve(t, desktest.New(t))
	s.Agent("buyer")
	mandate := s.GrantTerms(desk.Terms{
		Agent: "buyer", To: []string{"Supplier=" + desktest.Supplier}, Expires: "60d",
		Assets: []desk.AssetTerms{{Asset: "MDT", PerTransfer: "60", Total: "900", Windows: []string{"7d=300"}, AutoApprove: "5"}},
	})
	for day := range 24 {
		if s.Advance(24 * time.Hour); day%7 < 5 {
			s.Pay("buyer", fmt.Sprint("day-", day), "Supplier", fmt.Sprint(8+day*37%41))
		}
	}
	s.Approve(s.Request("buyer", "held", "Supplier", "55"))
	s.tour(s.browse(t), "mandate /mandates/"+mandate, "calm-inbox /")
}

func TestHostileTextStaysTextInABrowser(t *testing.T) {
	s, paths := hostileSite(t)
	b := s.browse(t)
	for _, path := range paths {
		b.open(s.url + path)
		b.await(`document.body.textContent.includes("<img src=x") || document.querySelector("textarea").value.includes("<img src=x")`)
		b.await(`!document.querySelector("main img") && !document.body.textContent.includes("\u202e") && faults.length === 0`)
	}
	s.tour(b, "hostile /")
}

func TestPurchasesAndRunsAreAccessible(t *testing.T) {
	s := openShop(t)
	run := s.run("What does ETH cost today, and is it rising?", "ETH costs about 2431 dollars, and is rising.")
	s.stock()
	mandate := s.chain.Sign(s.ProposeGrant(fullTerms())).Mandate.ID
	s.tour(s.browse(t), "purchase-inbox /", "purchase-paid /operations/buyer/price", "purchase-undelivered /operations/buyer/lost", "purchases /purchases",
		"runs /runs", "run /runs/"+run, "grant-buying /mandates/"+mandate+"/amend", "mandate-buying /mandates/"+mandate)
}

func TestHostileSellersAndModelsStayTextInABrowser(t *testing.T) {
	s, paths := hostileShop(t)
	b := s.browse(t)
	for _, path := range paths {
		b.open(s.url + path)
		b.see("onerror=alert(1)")
		b.await(`!document.querySelector("main img") && !document.body.textContent.includes("\u202e") && faults.length === 0`)
	}
	s.tour(b, "hostile-purchases /purchases", "hostile-purchase /operations/buyer/paid")
}

func TestLiveUpdatesNeitherClobberAFormNorMoveAButton(t *testing.T) {
	s, _ := withBuyer(t)
	b := s.browse(t)
	b.await(`window.sameDocument = true`)
	s.Request("buyer", "gone", "Supplier", "1")
	s.Request("buyer", "typed", "Supplier", "2")
	b.see("Send 1 MDT", "Send 2 MDT")
	b.fill("reason", "half a thought")
	const button = `[action$="/gone/reject"] button`
	x, y := b.locate(button, "")
	b.point(x, y)

	s.Approve(s.Request("buyer", "elsewhere", "Printer", "50")) // changes every request's budget
	s.Request("buyer", "new", "Printer", "3")
	_, err := s.Cancel("buyer", "buyer/gone")
	s.Must(err)
	_, err = s.Freeze(t.Context())
	s.Must(err)
	b.see("Send 3 MDT", "No agent can spend.")
	b.await(fmt.Sprintf(`(box => box.x + box.width / 2 === %v && box.y + box.height / 2 === %v)(document.querySelector('%s:disabled').getBoundingClientRect())`, x, y, button))

	b.point(1, 300)
	b.await(`!document.body.innerText.includes("Send 1 MDT")`)
	b.await(`sameDocument && document.querySelector('[action$="/typed/reject"] input').value === "half a thought"`)
}

func TestAPhoneEnrollsAndSignsInUnderThePublicName(t *testing.T) {
	d, public := onchain.New(t), httptest.NewUnstartedServer(nil)
	address := "https://" + strings.Replace(public.Listener.Addr().String(), "127.0.0.1", "desk.localhost", 1)
	s := serve(t, d.Desk, func(c *workspace.Config) { c.PublicURL = address })
	public.Config.Handler = s.ws
	public.StartTLS()
	t.Cleanup(public.Close)
	phone, link := launch(t), s.ws.EnrollLink()
	phone.open(link)
	phone.fill("challenge", d.Random().String())
	phone.press("Create a passkey")
	phone.see("The page was open for too long")
	phone.audit("enroll")
	phone.press("Create a passkey")
	phone.audit("enroll-code")
	code := phone.textOf(".code")
	phone.open(address + s.link(false))
	phone.see("signs in by passkey only")
	phone.await(`!document.querySelector("[data-ceremony]")`) // the passkey does not count yet

	laptop := s.browse(t)
	laptop.open(link)
	laptop.see("Another browser has used this link")
	s.tour(laptop, "keys-offered /keys")
	laptop.see(code)
	laptop.press("The codes match")
	d.Sign(s.ws.Unsigned()[0], nil)

	phone.open(address + "/agents")
	phone.audit("signin-public")
	phone.await(`(addEventListener("formdata", (e) => sessionStorage.sent = new URLSearchParams(e.formData)), true)`)
	phone.press("Sign in with a passkey")
	phone.see("A new agent's name")
	if status := phone.await(`fetch("/signin", {method: "POST", body: new URLSearchParams(sessionStorage.sent)}).then((r) => r.text()).then((t) => t.includes("its answer has been used") ? "refused" : t)`); status != "refused" {
		t.Fatalf("a replayed sign-in: %s", status)
	}

	d.Sign(d.ProposeOwnersEdit(desk.OwnersEdit{Remove: []string{"Phone"}}))
	phone.see("You are signed out")
}

func TestALeakedCookieDecidesNothingThoughItsBrowserCan(t *testing.T) {
	s, _ := withBuyer(t)
	request, b := s.Request("buyer", "invoice", "Supplier", "30"), s.browse(t)
	if status := b.await(`fetch("/approve", {method: "POST", body: new URLSearchParams({plan: ` + quoted(shown(request)) + `})}).then((r) => r.status)`); status != "403" {
		t.Fatalf("the cookie alone got %s", status)
	}
	b.pressApprove()
	b.see("Approved buyer/invoice.")
}

func TestAStuckStepSaysWhyAndCanBeCancelled(t *testing.T) {
	d := onchain.New(t)
	d.Sign(d.ProposeGrant(onchain.Terms()))
	d.Must(d.Chain.SetMinTip(devnet.Ether(1))) // far beyond the plan's fee ceiling
	key := d.Start("slow", "USDC", "3")
	for deadline := time.Now().Add(harness.Patience); len(d.Status().Stuck) == 0; time.Sleep(20 * time.Millisecond) {
		if d.Work(t.Context(), d.Rail); time.Now().After(deadline) {
			t.Fatal("the step never got stuck")
		}
		d.Must(d.Chain.Mine(1))
	}
	b := serve(t, d.Desk).browse(t)
	b.see("1 step stuck")
	b.press(string(key))
	b.see("Needs attention", "Waiting", "it cannot be paid twice")
	b.audit("operation-stuck")
	b.press("Cancel what is unpaid")
	b.see("may still be paid", "Cancelled by owner")
}
