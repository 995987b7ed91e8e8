package demo

import (
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Walkthrough pays, is denied, is revoked and repeats itself on the synthetic ledger. It leaves a
// fresh mandate and one request waiting, and returns the receipts and the final balance.
func Walkthrough(s *Stage) (receipts []desk.Receipt, balance string) {
	terms := desk.Terms{Assets: []desk.AssetTerms{{Asset: "MDT", PerTransfer: "60", Total: "100"}}, To: Recipients, Expires: "7d"}
	paid := func(id, to string, amount domain.AmountText) desk.Receipt {
		planned := s.Ask(id, to, amount, "")
		s.Approve(planned)
		receipt := s.Execute(planned)
		s.Expect(receipt, domain.Completed)
		s.Tell("  %3s MDT  paid      the owner approved plan %.10s…; the balance is %s", amount, receipt.PlanHash, s.Balance("MDT"))
		receipts = append(receipts, receipt)
		return receipt
	}
	denied := func(id, to string, amount domain.AmountText) {
		receipt := s.Ask(id, to, amount, "")
		if s.Expect(receipt, domain.Denied); s.Err == nil {
			s.Tell("  %3s MDT  denied    %s: %s", amount, *receipt.Reason, receipt.Violations[0].Message)
		}
		receipts = append(receipts, receipt)
	}

	s.Hire("assistant")
	s.Tell("The desk holds %s MDT of simulated money.", s.Balance("MDT"))
	mandate := s.Grant(terms)
	s.Tell("The owner grants an agent 60 per transfer and 100 in total. Over MCP, the agent asks for:")
	s.Tell("")
	first := paid("invoice-1", "Hosting", "30")
	denied("invoice-2", "Hosting", "80")
	paid("invoice-3", "Translation", "50")
	denied("invoice-4", "Translation", "25")
	s.Do(func() error {
		_, err := s.Owner.Revoke(s.Ctx, mandate)
		return err
	})
	s.Tell("")
	s.Tell("The owner revokes the mandate.")
	s.Tell("")
	denied("invoice-5", "Hosting", "1")
	again := s.Execute(s.Ask(first.OperationID, "Hosting", "30", ""))
	s.Expect(again, domain.Completed)
	s.Tell("   30 MDT  repeated  the same receipt, for plan %.10s…; nothing moved", again.PlanHash)
	s.Tell("")
	balance = s.Balance("MDT")
	s.Tell("Final balance: %s MDT", balance)

	terms.Assets[0].AutoApprove = "5"
	s.Grant(terms)
	s.Expect(s.Ask("invoice-6", "Translation", "42.5", "Translation of the user guide into Finnish, as quoted."), domain.AwaitingApproval)
	return append(receipts, again), balance
}
