//go:build e2e

package workspace_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver/agent"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

// journey is the real binary, as desk and as signer, on two real nodes, with its owner in Chromium.
type journey struct {
	*browser
	desk       *harness.Desk
	chain      *devnet.Devnet
	buyer      *agent.Client
	home       string
	passphrase string
}

func setOut(t *testing.T) *journey {
	harness.Binary(t)
	j := &journey{browser: launch(t), desk: harness.New(t), passphrase: filepath.Join(t.TempDir(), "passphrase")}
	var err error
	j.chain, err = devnet.Start(devnet.Options{BlockTime: 300 * time.Millisecond})
	j.must(err)
	t.Cleanup(func() { j.chain.Close() })
	settings := fmt.Sprintf("[networks.local]\nchain_id = %d\nrpc = [%q, %q]\nconfirmations = 2\npoll = \"100ms\"\nassets.ETH = { decimals = 18 }\nassets.USDC = { address = \"%s\", decimals = 6 }\n",
		j.chain.ChainID(), j.chain.URLs()[0], j.chain.URLs()[1], devnet.USDC)
	j.must(os.WriteFile(filepath.Join(j.desk.Dir, "mandate.toml"), []byte(settings), 0o600))
	j.must(os.WriteFile(j.passphrase, []byte("only for this test's keys"), 0o600))
	j.withKey("owner", "init")
	var made struct{ Address common.Address }
	j.must(json.Unmarshal([]byte(j.withKey("signer", "init", "--json")), &made))
	j.withKey("signer", "configure", "--yes")
	j.must(j.chain.Fund(made.Address, devnet.Ether(10)))
	j.must(j.chain.Mint(devnet.USDC, made.Address, big.NewInt(1000e6)))
	signer := harness.Command(context.Background(), t, "signer", "serve", "--data", j.desk.Dir, "--passphrase-file", j.passphrase)
	j.must(signer.Start())
	t.Cleanup(func() { _ = signer.Process.Kill(); _ = signer.Wait() })
	j.desk.Start()
	j.home = strings.Replace(j.desk.URL, "127.0.0.1", "localhost", 1)
	return j
}

func (j *journey) withKey(args ...string) string {
	j.t.Helper()
	var complaints strings.Builder
	command := harness.Command(j.t.Context(), j.t, append(args, "--data", j.desk.Dir, "--passphrase-file", j.passphrase)...)
	command.Env, command.Stderr = append(command.Env, "MANDATE_THROWAWAY_KEYS=1"), &complaints
	output, err := command.Output()
	if err != nil {
		j.t.Fatalf("mandate %s: %v\n%s%s", strings.Join(args, " "), err, output, &complaints)
	}
	return string(output)
}

func (j *journey) link(args ...string) string {
	var link struct{ URL string }
	j.must(json.Unmarshal([]byte(j.desk.Run(append(args, "--json")...)), &link))
	return link.URL
}

// signAtTheTerminal runs the command that the page shows.
func (j *journey) signAtTheTerminal() {
	j.t.Helper()
	_, command, _ := strings.Cut(j.textOf("#consent pre"), " owner sign ")
	j.withKey("owner", "sign", strings.Fields(command)[0])
}

func (j *journey) ask(id string, amounts ...domain.AmountText) desk.Receipt {
	j.t.Helper()
	request := desk.TransferRequest{OperationID: id, ExecuteOnApproval: true}
	for _, amount := range amounts {
		request.Transfers = append(request.Transfers, desk.TransferLine{To: "Supplier", Amount: amount})
	}
	receipt, err := j.buyer.PlanTransfers(j.t.Context(), request)
	j.must(err)
	return receipt
}

func (j *journey) expect(id string, status domain.Status) (receipt desk.Receipt) {
	j.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(50 * time.Millisecond) {
		receipt, err := j.buyer.GetReceipt(j.t.Context(), id, 0)
		if j.must(err); receipt.Status == status {
			return receipt
		}
		if receipt.Status.Ended() || time.Now().After(deadline) {
			j.t.Fatalf("%s is %s, not %s: %s", id, receipt.Status, status, receipt.Next)
		}
	}
}

func (j *journey) supplierHas(tokens int64) {
	j.t.Helper()
	balance, err := j.chain.TokenBalance(devnet.USDC, common.HexToAddress(desktest.Supplier))
	if j.must(err); balance.Int64() != tokens*1e6 {
		j.t.Fatalf("the supplier has %s base units, not %d USDC", balance, tokens)
	}
}

// standInWallet is a stand-in for a wallet extension: an EIP-1193 provider that signs, with a key of
// the test's, the typed data that the page really hands over.
func (j *journey) standInWallet() common.Address {
	key, err := crypto.GenerateKey()
	j.must(err)
	address := crypto.PubkeyToAddress(key.PublicKey)
	j.do(chromedp.ExposeFunc("standInSign", func(_ context.Context, text string) (string, error) {
		var typed apitypes.TypedData
		if err := json.Unmarshal([]byte(text), &typed); err != nil {
			return "", err
		}
		digest, _, err := apitypes.TypedDataAndHash(typed)
		if err != nil {
			return "", err
		}
		signature, err := crypto.Sign(digest, key)
		signature[crypto.RecoveryIDOffset] += 27
		return hexutil.Encode(signature), err
	}))
	j.inject(`window.ethereum = { request: async ({method, params}) => ({
		eth_requestAccounts: () => ["` + strings.ToLower(address.Hex()) + `"], eth_signTypedData_v4: () => standInSign(params[1]) })[method]() }`)
	return address
}

func TestFromAnEmptyFolderToVerifiedPayments(t *testing.T) {
	j, used := setOut(t), ""
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"a link signs in and lands on the page that was asked for", func() {
			j.open(j.home + "/keys")
			j.see("Sign in", " open ")
			used = j.link("open")
			j.open(used)
			j.see("Owner keys")
		}},
		{"the terminal's key confirms a passkey", func() {
			j.fill("name", "Laptop")
			j.press("Create a passkey")
			j.see("There is no passkey to sign with", `Owner key: "Laptop"`)
			j.audit("change-keys")
			j.signAtTheTerminal()
			j.see("This has taken effect.")
		}},
		{"the first run leads to a mandate", func() {
			j.open(j.home)
			j.see("The spending key has no backup yet.")
			j.fill("name", "buyer")
			j.press("Add agent")
			j.see("Claude Code", "Claude Desktop", "Cursor", "VS Code")
			j.audit("token")
			j.buyer = j.desk.Connect(j.textOf("details:last-of-type pre"))
			j.press("grant it a mandate")
			j.await(`!document.body.textContent.includes("MDT")`)
			j.fill("asset0", "local/USDC")
			j.fill("total0", "500")
			j.fill("to", "Supplier "+desktest.Supplier)
			j.fill("fees", "1")
			j.press("Read it back")
			j.see("At most 500 USDC in total.")
			j.press("Sign with a passkey")
			j.see("The mandate is granted.")
		}},
		{"a passkey approves a payment that is verified on chain", func() {
			j.press("Inbox")
			j.ask("first", "30")
			j.see("Send 30 USDC to Supplier (" + desktest.Supplier + ") on local.")
			j.pressApprove()
			j.audit("change-approve")
			j.press("Sign with a passkey")
			j.open(j.home + "/operations/buyer/first")
			j.see("Completed", "Verified", "Approved by Laptop", "reported head")
			j.expect("first", domain.Completed)
			j.supplierHas(30)
		}},
		{"one signature approves several plans, less an unticked line", func() {
			j.ask("pair", "1", "2")
			j.ask("single", "4")
			j.open(j.home)
			j.clickOn(`[name="keep buyer/pair"][value="2"]`, "")
			j.clickOn("button", "Select all")
			j.press("Approve selected")
			j.press("Sign with a passkey")
			j.see("Approved 2 requests.")
			j.expect("pair", domain.Partial)
			j.expect("single", domain.Completed)
			j.supplierHas(35)
		}},
		{"the agent receives the reason for a rejection", func() {
			j.open(*j.ask("unwanted", "40").ApprovalURL)
			j.fill("reason", "Not this month")
			j.press("Reject")
			if receipt := j.expect("unwanted", domain.Rejected); receipt.Detail != "Not this month" {
				t.Fatalf("the agent was told %q", receipt.Detail)
			}
		}},
		{"one click freezes, and a signature unfreezes", func() {
			j.press("Freeze")
			j.see("No agent can spend.")
			if receipt := j.ask("frozen", "1"); receipt.Status != domain.Denied || *receipt.Reason != domain.Frozen {
				t.Fatalf("under a freeze: %+v", receipt)
			}
			j.press("Unfreeze")
			j.press("Sign with a passkey")
			j.see("The desk is no longer frozen.")
		}},
		{"a quorum takes the passkey and a stand-in browser wallet", func() {
			address := j.standInWallet()
			j.open(j.home + "/keys")
			j.fill("label", "Stand-in wallet")
			j.clickOn("button", "Take it from my wallet")
			j.await(`document.querySelector("[name=address]").value`)
			j.press("Add the account")
			j.press("Sign with a passkey")
			j.see(address.Hex())
			j.fill("quorum", "2")
			j.fill("above local/USDC", "10")
			j.press("Review the quorum")
			j.press("Sign with a browser wallet")
			j.see("The owner keys are changed.")

			j.open(*j.ask("large", "50").ApprovalURL)
			j.pressApprove()
			j.press("Sign with a passkey")
			j.see("1 of 2 signed")
			j.audit("change-quorum")
			j.expect("large", domain.AwaitingApproval)
			j.press("Inbox")
			j.press("Approve buyer/large")
			j.press("Sign with a browser wallet")
			j.expect("large", domain.Completed)
			j.supplierHas(85)
		}},
		{"a second device enrolls, under the quorum, and signs in by passkey", func() {
			phone := launch(t)
			phone.open(j.link("owner", "enroll"))
			phone.press("Create a passkey")
			j.withKey("owner", "enroll", "--code", strings.ToLower(phone.textOf(".code")))
			j.open(j.home)
			j.press("Change the owner keys")
			j.see(phone.textOf(".code"))
			j.press("Sign with a passkey")
			phone.press("I have confirmed it")
			phone.press("Sign in")
			phone.press("Sign in with a passkey")
			phone.see("Inbox")

			phone.press("Sign out")
			phone.open(used)
			phone.see("This link has been used")
		}},
		{"another site's form and a wrong host are refused", func() {
			other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/freeze"><button>Send</button></form>`, j.home)
			}))
			defer other.Close()
			j.open(strings.Replace(other.URL, "127.0.0.1", "localhost", 1)) // another port, so the cookie goes along
			j.press("Send")
			j.see("a page of another origin may not call the desk")
			j.open(strings.Replace(j.home, "localhost", "elsewhere.localhost", 1))
			j.see("is not this desk's")
			status, err := j.desk.Owner.Status(t.Context())
			if j.must(err); status.Frozen {
				t.Fatal("the other site froze the desk")
			}
		}},
		{"revoking stops what waits and what follows", func() {
			j.ask("pending", "3")
			j.open(j.home + "/mandates")
			j.press("buyer")
			j.press("Revoke")
			j.see("The mandate is revoked. That stopped 1 operation.")
			j.expect("pending", domain.Cancelled)
			if receipt := j.ask("late", "1"); receipt.Status != domain.Denied {
				t.Fatalf("after the revocation: %+v", receipt)
			}
			j.supplierHas(85)
		}},
		{"the desk stops cleanly under an open page, which says so", func() {
			j.desk.Stop()
			j.see("The desk does not answer.")
		}},
	} {
		t.Log(stage.name)
		stage.run()
	}
}
