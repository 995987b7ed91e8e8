//go:build e2e

package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/mcpserver"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

// toolResult is a tool call's result as an outside client prints it.
type toolResult struct {
	Content           []struct{ Text string }
	StructuredContent json.RawMessage
	IsError           bool
}

// outsideClient calls a tool with JSON arguments.
type outsideClient func(tool, arguments string) toolResult

func TestOfficialClientsCompleteTheWalkthrough(t *testing.T) {
	_, err := os.Stat("node_modules")
	must(t, err, "run `npm ci` in verification/interop")
	for name, connect := range map[string]func(*testing.T, string, mcpserver.Configuration) outsideClient{
		"inspector": inspector, "sdk-handshake": sdk("handshake"), "sdk-2026-07-28": sdk("2026-07-28"),
	} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(name+"/"+transport, func(t *testing.T) {
				t.Parallel()
				d, token, mandate := deskWithMandate(t, desk.AssetTerms{PerTransfer: "60", Total: "100"})
				walkthrough(t, d, mandate, connect(t, transport, mcpserver.ClientConfig(harness.Binary(t), d.URL, token)))
			})
		}
	}
}

func walkthrough(t *testing.T, d *harness.Desk, mandate string, client outsideClient) {
	call := func(isError bool, tool, arguments string) []byte {
		t.Helper()
		result := client(tool, arguments)
		if result.IsError != isError || len(result.Content) != 1 ||
			!reflect.DeepEqual(decode[any](t, []byte(result.Content[0].Text)), decode[any](t, result.StructuredContent)) {
			t.Fatalf("%s %s gave %+v", tool, arguments, result.Content)
		}
		return result.StructuredContent
	}
	operation := func(status domain.Status, tool, arguments string) desk.Receipt {
		t.Helper()
		receipt := decode[desk.Receipt](t, call(false, tool, arguments))
		if receipt.Status != status {
			t.Fatalf("%s %s is %s, want %s: %s", tool, arguments, receipt.Status, status, receipt.Next)
		}
		return receipt
	}
	plan := func(amount string) string {
		return fmt.Sprintf(`{"operationId":"pay-%s","transfers":[{"to":%q,"amount":%q}]}`, amount, supplier, amount)
	}
	paid := func(amount string) desk.Receipt {
		t.Helper()
		d.Approve(operation(domain.AwaitingApproval, "plan_transfers", plan(amount)))
		approved := operation(domain.Approved, "get_receipt", `{"operationId":"pay-`+amount+`","waitSeconds":45}`)
		return operation(domain.Completed, "execute_approved_plan", `{"operationId":"pay-`+amount+`","planHash":"`+approved.PlanHash+`"}`)
	}
	denied := func(amount string, reason domain.Code) {
		t.Helper()
		if got := operation(domain.Denied, "plan_transfers", plan(amount)); *got.Reason != reason {
			t.Errorf("%s was denied for %s, want %s", amount, *got.Reason, reason)
		}
	}

	if left := decode[desk.Context](t, call(false, "get_context", "{}")).Mandates[0].Assets[0].Left; left != "100" {
		t.Errorf("%s is left at the start", left)
	}
	first := paid("30")
	if !first.Simulated || first.Steps[0].TransactionHash != nil {
		t.Errorf("the receipt does not show that it is simulated: %+v", first)
	}
	denied("80", domain.PerTransferLimit)
	paid("50")
	denied("25", domain.TotalLimit)
	_, err := d.Owner.Revoke(t.Context(), mandate)
	must(t, err)
	denied("1", domain.MandateRevoked)
	again := operation(domain.Completed, "plan_transfers", plan("30"))
	if !again.Repeated || again.PlanHash != first.PlanHash || again.PaidAt != first.PaidAt || !reflect.DeepEqual(again.Steps, first.Steps) {
		t.Errorf("the repeat is %+v\nand the first %+v", again, first)
	}
	if refusal := decode[domain.Error](t, call(true, "get_receipt", `{"operationId":"never"}`)); refusal.Code != domain.NotFound {
		t.Errorf("got %+v", refusal)
	}
	wantHolding(t, d, "920", "0")
}

// node prepares a script that sees none of the developer's settings.
func node(ctx context.Context, home string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "node", args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MCP_INSPECTOR_SECRET_STORE=memory"}
	return command
}

func writeConfig(t *testing.T, config mcpserver.Configuration) (home, path string) {
	text, err := json.Marshal(config)
	must(t, err)
	home = t.TempDir()
	path = filepath.Join(home, "mcp.json")
	must(t, os.WriteFile(path, text, 0o600))
	return home, path
}

// inspector runs the MCP Inspector's command line anew for each call.
func inspector(t *testing.T, transport string, config mcpserver.Configuration) outsideClient {
	const toolError = 5 // its exit status for a result with isError
	home, path := writeConfig(t, config)
	target := []string{"--config", path, "--server", "mandate"}
	if env := config.Servers.Mandate.Env; transport == "http" {
		target = []string{"--transport", "http", "--server-url", env.URL + "/mcp", "--header", "Authorization: Bearer " + env.Token}
	}
	return func(tool, arguments string) toolResult {
		ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
		defer cancel()
		command := node(ctx, home, "node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js", "--cli",
			"--connect-timeout", "0", "--method", "tools/call", "--tool-name", tool, "--tool-args-json", arguments)
		var stderr bytes.Buffer
		command.Args, command.Stderr = append(command.Args, target...), &stderr
		out, err := command.Output()
		if command.ProcessState.ExitCode() != toolError {
			must(t, err, stderr.String())
		}
		return decode[toolResult](t, out)
	}
}

// sdk keeps one connection of the TypeScript SDK for the whole walkthrough.
func sdk(revision string) func(*testing.T, string, mcpserver.Configuration) outsideClient {
	return func(t *testing.T, transport string, config mcpserver.Configuration) outsideClient {
		home, path := writeConfig(t, config)
		ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
		t.Cleanup(cancel)
		command := node(ctx, home, "sdk-client.js", revision, transport, path)
		command.Stderr = t.Output()
		in, err := command.StdinPipe()
		must(t, err)
		out, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		t.Cleanup(func() {
			in.Close()
			must(t, command.Wait())
		})
		results := json.NewDecoder(out)
		return func(tool, arguments string) (result toolResult) {
			_, err := fmt.Fprintf(in, `{"name":%q,"arguments":%s}`+"\n", tool, arguments)
			must(t, err)
			must(t, results.Decode(&result))
			return result
		}
	}
}
