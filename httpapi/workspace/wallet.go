package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skip2/go-qrcode"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// qr is a QR code as an SVG path, one unit a module.
type qr struct {
	Size int
	Path string
}

func qrOf(text string) (qr, error) {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return qr{}, err
	}
	var path strings.Builder
	rows := code.Bitmap()
	for y, row := range rows {
		for x, dark := range row {
			if dark {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return qr{len(rows), path.String()}, nil
}

type walletPage struct {
	Address   domain.Address
	QR        qr
	Networks  []*domain.Network
	Wallets   []desk.Wallet // nil until the page asks again
	Choices   []assetChoice
	Contacts  []domain.Recipient
	Backup    string
	Operation string // so that sending the form twice plans once
}

// patient reports whether the page has shown already, so that this request may wait for a network.
func (v *visit) patient() bool { return v.live() || v.field("wait") != "" }

// backupCommand is empty once the spending key is backed up, or while there is none.
func (ws *Workspace) backupCommand() string {
	if ws.KeyBackedUp == nil || !ws.Desk.Paired() || ws.KeyBackedUp() {
		return ""
	}
	return ws.command("signer", "export", "--out", "spending-key.json")
}

func (ws *Workspace) showWallet(v *visit) (err error) {
	page := walletPage{
		Address: ws.Desk.Status().Authority.Signer, Networks: ws.Desk.NetworksInUse(), Contacts: ws.Desk.Contacts(),
		Backup: ws.backupCommand(), Operation: "withdraw-" + ws.Desk.Random().String()[2:10],
	}
	var remote bool
	if page.Choices, remote = ws.assetChoices(); remote && !page.Address.IsZero() {
		if page.QR, err = qrOf(page.Address.String()); err != nil {
			return err
		}
	}
	if v.patient() || !ws.Desk.Paired() { // without a spending key, no network is asked
		ctx, cancel := context.WithTimeout(v.r.Context(), sourcePatience)
		defer cancel()
		page.Wallets = slices.DeleteFunc(ws.Desk.Wallets(ctx), func(wallet desk.Wallet) bool {
			return !slices.ContainsFunc(page.Networks, func(n *domain.Network) bool { return n.Name == wallet.Network })
		})
	}
	return v.show("wallet", "Wallet", page)
}

// withdraw only plans. The plan's page then shows it for approval, like any other.
func (ws *Workspace) withdraw(v *visit) error {
	network, symbol, _ := strings.Cut(v.field("asset"), "/")
	receipt, err := ws.Desk.PlanWithdrawal(v.r.Context(), desk.WithdrawalRequest{
		OperationID: v.field("operation"), To: v.field("to"), Asset: symbol, Network: network,
		Amount: domain.AmountText(v.field("amount")), All: v.field("all") != "",
	})
	if err != nil {
		return v.again(err, ws.showWallet)
	}
	return v.redirect(operationPath(domain.KeyOf(receipt.Agent, receipt.OperationID)))
}
