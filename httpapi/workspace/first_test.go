package workspace_test

import (
	"net/http"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest"
)

func TestAnEmptyDeskLeadsToAFirstApproval(t *testing.T) {
	s := serve(t, desktest.New(t))
	owner := s.signIn(false)
	owner.get("/").expect(t, http.StatusOK, "Add an agent")
	owner.post("/agents", "name", " Buyer ").expect(t, http.StatusOK, "mdt_", "grant it a mandate")
	owner.get("/mandates/new?agent=buyer").expect(t, http.StatusOK, "MDT on the synthetic ledger")
	draft := owner.post("/mandates/new", "agent", "buyer", "asset0", "synthetic/MDT", "total0", "100", "expires", "7d", "to", "Supplier "+desktest.Supplier)
	draft.expect(t, http.StatusOK, "At most 100 MDT in total.", "It may pay Supplier ("+desktest.Supplier+")")
	mandate := owner.post(draft.path).expect(t, http.StatusOK, "The mandate is granted.", "100 left")
	owner.get("/").expect(t, http.StatusOK, "Grant it a mandate: done")

	request := s.Request("buyer", "first", "Supplier", "30")
	owner.get("/").expect(t, http.StatusOK, "Send 30 MDT to Supplier ("+desktest.Supplier+")", "70 left", "First-time recipient", request.PlanHash)
	owner.get("/operations/buyer/first").expect(t, http.StatusOK, "Approve")
	owner.post("/approve", "plan", shown(request)).expect(t, http.StatusOK, "Approved buyer/first.")
	owner.post("/operations/buyer/first/execute", "hash", request.PlanHash).expect(t, http.StatusOK, "Completed", "Verified", "Approved by owner")
	owner.get(mandate.path).expect(t, http.StatusOK, "70 left", "MDT spent")
	owner.get("/mandates").expect(t, http.StatusOK, "70 MDT left")
	owner.get("/operations").expect(t, http.StatusOK, "buyer/first")
}
