package demo

import (
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Transfer pays one invoice in USDC on a real chain and follows it to finality. It leaves a second
// request waiting, which runs by itself once it is approved.
func Transfer(s *Stage) (paid, waiting desk.Receipt) {
	s.Hire("assistant")
	s.Grant(desk.Terms{Assets: []desk.AssetTerms{{Asset: "USDC", PerTransfer: "60", Total: "100"}}, To: Recipients, GasBudgets: []string{"0.1"}, Expires: "7d"})
	s.Tell("The owner signs a mandate: 60 USDC per transfer and 100 in total.")
	planned := s.Ask("invoice-1", "Hosting", "30", "")
	s.Expect(planned, domain.AwaitingApproval)
	s.Approve(planned)
	s.Tell("Over MCP, the agent asks to pay 30 USDC to Hosting. The owner signs plan %.10s…, and the agent executes it:\n", planned.PlanHash)
	paid = s.Follow(s.Execute(planned))
	s.Expect(paid, domain.Completed)
	s.Tell("")
	s.Do(func() (err error) {
		waiting, err = s.Agent.PlanTransfers(s.Ctx, desk.TransferRequest{
			OperationID: "invoice-2", Memo: "Translation of the user guide into Finnish, as quoted.", ExecuteOnApproval: true,
			Transfers: []desk.TransferLine{{To: "Translation", Amount: "42.5", Reference: "invoice-2"}},
		})
		return err
	})
	s.Expect(waiting, domain.AwaitingApproval)
	return paid, waiting
}
