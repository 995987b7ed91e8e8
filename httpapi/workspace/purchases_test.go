package workspace_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest/market"
	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// shop is a site whose desk buys from a seller on a devnet, without approval up to 5 USDC.
type shop struct {
	*site
	chain   *onchain.Desk
	seller  *market.Market
	mandate string
}

func openShop(tb testing.TB) *shop {
	d := onchain.New(tb)
	s := &shop{site: serve(tb, d.Desk), chain: d, seller: market.Open(tb, d.Chain)}
	s.mandate = s.allow("buyer", s.seller)
	return s
}

func (s *shop) allow(agent string, sellers ...*market.Market) string {
	terms := desk.Terms{Agent: agent, Expires: "7d", Assets: []desk.AssetTerms{{Asset: "USDC", Total: "100", AutoApprove: "5"}}}
	for _, seller := range sellers {
		terms.URLs = append(terms.URLs, seller.URL)
	}
	return s.chain.Sign(s.ProposeGrant(terms)).Mandate.ID
}

func (s *shop) buy(agent, id, url string) domain.OperationKey {
	s.tb.Helper()
	s.chain.CatchUp()
	_, err := s.PayURL(s.tb.Context(), agent, desk.PurchaseRequest{OperationID: id, MaxAmount: "20", Order: desk.Order{URL: url}})
	s.Must(err)
	return domain.KeyOf(agent, id)
}

// reply takes the money, and answers with a body of its own.
func reply(kind, body string) market.Fault {
	return func(w http.ResponseWriter, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, body)
	}
}

// stock makes a purchase of each kind: delivered, undelivered, denied and waiting.
func (s *shop) stock() {
	s.seller.Next(reply("application/json", "{\n\t\"pair\": \"ETH/USD\",\n\t\"price\": 2431.5\n}"), market.AnswerAfterSettling(http.StatusBadGateway))
	s.buy("buyer", "price", s.seller.URL+"/v2/10000?pair=ETH-USD")
	s.buy("buyer", "lost", s.seller.URL+"/v2/250000?report=weekly")
	s.buy("buyer", "elsewhere", "https://unlisted.example/data")
	s.chain.Settle()
	s.buy("buyer", "dear", s.seller.URL+"/v2/12000000?dataset=`prices`&years=2020-2026")
}

// run makes a run with one paid call, whose report has a sound fact and two unsound ones.
func (s *shop) run(goal, words string) string {
	url := s.seller.URL + "/v2/20000"
	asset, err := s.FindAsset("USDC", "")
	s.Must(err)
	call := domain.PlannedCall{Tool: "price_feed", Arguments: words, Method: "GET", URL: url, Price: domain.NewAmount(20000)}
	run, err := s.StartRun(domain.RunPlan{Goal: goal, Model: "scripted", Asset: asset, Calls: []domain.PlannedCall{call, call}})
	s.Must(err)
	s.allow(run.ID, s.seller)
	s.seller.Next(reply("text/plain", "ETH is at 2431.5 today"))
	s.buy(run.ID, "call-1-1", url)
	s.chain.Settle()
	_, err = s.EndRun(s.tb.Context(), run.ID, desk.RunEnding{Status: domain.RunCompleted, Report: &domain.Report{Answer: words, Facts: []domain.Finding{
		{Statement: "ETH costs 2431.5 dollars.", Receipt: "call-1-1", Quote: "ETH is at 2431.5"},
		{Statement: "It rose by 4 percent.", Receipt: "call-1-1", Quote: "today"},
		{Statement: words, Receipt: "../../keys", Quote: words},
	}}})
	s.Must(err)
	return run.ID
}

func (p page) lacks(tb testing.TB, phrases ...string) {
	tb.Helper()
	for _, phrase := range phrases {
		if strings.Contains(p.text(), phrase) {
			tb.Errorf("%s says %q: %s", p.path, phrase, p.text())
		}
	}
}

func TestAPurchaseShowsItsOrderItsReplyAndWhatWasNotDelivered(t *testing.T) {
	s := openShop(t)
	s.stock()
	owner, host := s.signIn(false), desk.SiteOf(s.seller.URL)
	const warning = "Paid but not delivered"
	dear := "GET " + s.seller.URL + "/v2/12000000?dataset=`prices`&years=2020-2026"
	owner.get("/").expect(t, http.StatusOK, "Buy from "+host+" for 12 USDC on local.", dear, market.Payee.String())
	owner.get("/operations/buyer/price").expect(t, http.StatusOK, "Delivered", "application/json", `, "price": 2431.5`, "The seller answered with status 200").lacks(t, warning, "nonce 0")
	owner.get("/operations/buyer/lost").expect(t, http.StatusOK, warning+". 0.25 USDC has left the wallet", "status 502", fmt.Sprintf("%x", sha256.Sum256([]byte("Bad Gateway\n")))).lacks(t, "Completed")
	owner.get("/operations/buyer/elsewhere").expect(t, http.StatusOK, "Buy from unlisted.example.", "Denied").lacks(t, domain.Address{}.String())
	owner.get("/operations").expect(t, http.StatusOK, "buyer/lost"+warning, dear)
	owner.get("/purchases").expect(t, http.StatusOK, host+"on local 0.26 USDC2 purchases 0.25 USDC1 purchase", "buyer/lost"+warning, "buyer/priceDelivered", "buyer/elsewhereDenied", "buyer/dearAwaiting")
	owner.get("/purchases?undelivered=1").expect(t, http.StatusOK, "buyer/lost").lacks(t, "buyer/price", "buyer/dear")
	owner.get("/operations/buyer/dear/reply").expect(t, http.StatusNotFound, "has no reply")
	s.CheckReplay()
}

func TestAReplyIsDownloadedWholeAndNeverAsThePageThatItClaimsToBe(t *testing.T) {
	s, body := openShop(t), "<script>alert(1)</script>"+strings.Repeat("x", 40<<10)+"the end"
	s.seller.Next(reply("text/html", body), reply("image/png", "\x89PNG\xff"))
	s.buy("buyer", "page", s.seller.URL+"/v2/1")
	s.buy("buyer", "picture", s.seller.URL+"/v2/2")
	viewer := s.signIn(true)
	viewer.get("/operations/buyer/page").expect(t, http.StatusOK, "Its first 16384 bytes", "Waiting for the seller to collect").lacks(t, "the end")
	viewer.get("/operations/buyer/picture").expect(t, http.StatusOK, "It is not text")
	file := viewer.get("/operations/buyer/page/reply")
	if h := file.header; file.html != body || h.Get("Content-Type") != "application/octet-stream" || h.Get("X-Content-Type-Options") != "nosniff" ||
		h.Get("Content-Disposition") != "attachment; filename=reply-buyer-page.bin" {
		t.Errorf("%d bytes came with %v", len(file.html), h)
	}
}

func TestSpendBySiteFollowsAReorg(t *testing.T) {
	s := openShop(t)
	owner := s.signIn(false)
	s.seller.Next(market.AnswerAfterSettling(http.StatusBadGateway))
	key := s.buy("buyer", "lost", s.seller.URL+"/v2/250000")
	counted := func() {
		t.Helper()
		owner.get("/purchases?undelivered=1").expect(t, http.StatusOK, "0.25 USDC1 purchase 0.25 USDC1 purchase", "buyer/lost")
		s.CheckReplay()
	}
	s.chain.Reach(key, domain.StepVerified)
	counted()
	s.Must(s.chain.Chain.Reorg(1, true))
	s.chain.Reach(key, domain.StepUncertain)
	owner.get("/purchases?undelivered=1").expect(t, http.StatusOK, "Nothing paid for is missing").lacks(t, "0.25")
	s.CheckReplay()
	s.Must(s.seller.Collect(s.seller.Vouchers()[0]))
	s.chain.Settle()
	s.Restart()
	s.ws.Desk, s.ws.Journal = s.Desk.Desk, s.Journal
	counted()
}

func TestAReplyThatComesAfterThePaymentEndsTheWarning(t *testing.T) {
	s := openShop(t)
	owner, settled, answer, bought := s.signIn(false), make(chan struct{}), make(chan struct{}), make(chan error)
	s.seller.Next(func(w http.ResponseWriter, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		close(settled)
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		_, _ = io.WriteString(w, "at last")
	})
	s.chain.CatchUp()
	go func() {
		_, err := s.PayURL(t.Context(), "buyer", desk.PurchaseRequest{OperationID: "slow", MaxAmount: "1", Order: desk.Order{URL: s.seller.URL + "/v2/30000"}})
		bought <- err
	}()
	select {
	case <-settled:
	case err := <-bought:
		t.Fatal("the seller was never paid: ", err)
	}
	s.chain.Settle()
	owner.get("/operations/buyer/slow").expect(t, http.StatusOK, "Paid but not delivered.", "no reply has come")
	close(answer)
	s.Must(<-bought)
	owner.get("/purchases?undelivered=1").expect(t, http.StatusOK, "0.03 USDC1 purchase None", "Nothing paid for is missing")
	s.CheckReplay()
}

func TestSitesAndPurchasesArePaged(t *testing.T) {
	s, sellers := openShop(t), make([]*market.Market, desk.DefaultPage+1)
	for i := range sellers {
		sellers[i] = market.Open(t, s.chain.Chain)
	}
	s.Agent("roamer")
	s.allow("roamer", sellers...)
	for i, seller := range sellers {
		s.buy("roamer", fmt.Sprint("n", i), seller.URL+"/v2/1")
	}
	s.chain.Settle()
	owner, first := s.signIn(false), s.SpendBySite("")
	if rest := s.SpendBySite(first.Cursor); len(first.Items) != desk.DefaultPage || len(rest.Items) != 1 || rest.Cursor != "" {
		t.Fatalf("the sites came as %+v and %+v", first, rest)
	}
	top := owner.get("/purchases").expect(t, http.StatusOK, "roamer/n20")
	top.lacks(t, "roamer/n0", first.Cursor+"on local")
	follow := func(label string) page {
		before, _, _ := strings.Cut(top.html, ">"+label+"</a>")
		return owner.get(attribute(before[strings.LastIndex(before, "<a "):], "href"))
	}
	follow("Older").expect(t, http.StatusOK, "roamer/n0").lacks(t, "roamer/n1")
	follow("More sites").expect(t, http.StatusOK, first.Cursor+"on local").lacks(t, "More sites")
}

func TestARunShowsItsCallsAndMarksWhatIsUnverified(t *testing.T) {
	s := openShop(t)
	id, owner := s.run("What does ETH cost?", "It is cheap."), s.signIn(false)
	owner.get("/runs").expect(t, http.StatusOK, "What does ETH cost?", "0.02 of 0.04 USDC spent")
	run := owner.get("/runs/"+id).expect(t, http.StatusOK, "Spent0.02", "Cap0.04", "2 of 3 facts unverified", "Quote found ETH costs 2431.5",
		"Unverified It rose by 4 percent.", `The number "4" is not in the quote.`, id+"/call-1-1Completed", "price_feed")
	if strings.Count(run.html, `href="/operations/`+id+`/call-1-1"`) != 3 || strings.Count(run.html, `href="/operations/`) != 3 {
		t.Errorf("only the call and the two facts that cite it may link to a receipt:\n%s", run.html)
	}
	owner.get("/runs/none").expect(t, http.StatusNotFound, "no run")
}
