package demo

import (
	"fmt"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// Purchases buys forecasts at 0.02 USDC from a seller until a window limit stops the agent, and
// follows each payment to finality. It returns the paid receipts, then the denied one.
func Purchases(s *Stage, seller string) (receipts []desk.Receipt) {
	buy := func(city string) (receipt desk.Receipt) {
		s.Do(func() error {
			request := desk.PurchaseRequest{OperationID: "forecast-" + city, MaxAmount: "0.02", Order: desk.Order{URL: seller + "/forecast/" + city}}
			bought, err := s.Agent.PayURL(s.Ctx, request)
			if err != nil {
				return err
			}
			if bought.Receipt == nil {
				return fmt.Errorf("%s asked for no payment", request.URL)
			}
			receipt = *bought.Receipt
			return nil
		})
		return receipt
	}
	delivered := func(receipt desk.Receipt) (body string) {
		s.Do(func() error {
			if !receipt.Purchase.Delivered || receipt.Response == nil {
				return fmt.Errorf("%s was not delivered: %s", receipt.OperationID, receipt.Next)
			}
			body = receipt.Response.Body
			return nil
		})
		return body
	}

	s.Hire("assistant")
	s.Grant(desk.Terms{Assets: []desk.AssetTerms{{Asset: "USDC", Windows: []string{"24h=0.05"}, AutoApprove: "0.02"}}, URLs: []string{seller + "/forecast"}, Expires: "7d"})
	s.Tell("The owner signs a mandate for that site: 0.02 USDC at a time without asking, and 0.05 in any 24 hours.")
	s.Tell("Over MCP, the agent calls pay_url for:\n")
	for _, city := range []string{"lisbon", "oslo"} {
		receipt := buy(city)
		s.Tell("  %-7s bought    %s", city, delivered(receipt))
		receipts = append(receipts, receipt)
	}
	s.Tell("  %-7s repeated  %s  (the stored reply; nothing was paid)", "lisbon", delivered(buy("lisbon")))
	denied := buy("nairobi")
	if s.Expect(denied, domain.Denied); s.Err == nil {
		s.Tell("  %-7s denied    %s: %s", "nairobi", *denied.Reason, denied.Violations[0].Message)
	}
	s.Tell("\nThe desk believes a payment only when both sources show it.")
	for i := range receipts {
		s.Tell("\n%s:", receipts[i].OperationID)
		receipts[i] = s.Follow(receipts[i])
		if s.Expect(receipts[i], domain.Completed); s.Err == nil {
			step := receipts[i].Steps[0]
			s.Tell("  Receipt: %s %s, %s in transaction %s", step.Amount, step.Asset, step.State, *step.TransactionHash)
		}
	}
	return append(receipts, denied)
}
