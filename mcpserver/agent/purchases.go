package agent

import (
	"context"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// QuoteURL asks what an order would cost. It never pays.
func (c *Client) QuoteURL(ctx context.Context, order desk.Order) (desk.Quote, error) {
	return send[desk.Quote](ctx, c, "quote_url", order)
}

// PayURL buys a resource. A denial is a receipt, not an error.
func (c *Client) PayURL(ctx context.Context, request desk.PurchaseRequest) (desk.Bought, error) {
	result, err := send[struct {
		desk.Receipt
		Free bool   `json:"free"`
		URL  string `json:"url"`
	}](ctx, c, "pay_url", struct {
		desk.Order
		OperationID string            `json:"operationId"`
		MaxAmount   domain.AmountText `json:"maxAmount"`
		Memo        string            `json:"memo,omitempty"`
		BuyAgain    bool              `json:"buyAgain,omitempty"`
	}(request))
	switch {
	case err != nil:
		return desk.Bought{}, err
	case result.Free:
		return desk.Bought{Free: &desk.Quote{URL: result.URL, Free: true, Response: result.Response, Next: result.Next}}, nil
	}
	return desk.Bought{Receipt: &result.Receipt}, nil
}

// ReadResponse reads a purchase's stored reply from a byte offset.
func (c *Client) ReadResponse(ctx context.Context, operationID string, offset int) (desk.Response, error) {
	return send[desk.Response](ctx, c, "read_response", struct {
		OperationID string `json:"operationId"`
		Offset      int    `json:"offset"`
	}{operationID, offset})
}
