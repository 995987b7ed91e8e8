package mcpserver_test

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/mcpserver"
)

func TestEachHostGetsItsOwnFormat(t *testing.T) {
	const launch = `"command":"C:\\bin\\mandate.exe","args":["mcp"],"env":{"MANDATE_URL":"u","MANDATE_TOKEN":"t"}`
	common, vscode := `{"mcpServers":{"mandate":{`+launch+`}}}`, `{"servers":{"mandate":{"type":"stdio",`+launch+`}}}`
	if got, err := json.Marshal(mcpserver.ClientConfig(`C:\bin\mandate.exe`, "u", "t")); err != nil || string(got) != common {
		t.Errorf("got %s (%v)", got, err)
	}
	snippets := mcpserver.Snippets(`C:\bin\mandate.exe`, "u", "t")[1:]
	for i, want := range []string{common, common, vscode} {
		if !reflect.DeepEqual(decode[any](t, []byte(snippets[i].Text)), decode[any](t, []byte(want))) {
			t.Errorf("%s: %s", snippets[i].Client, snippets[i].Text)
		}
	}
}

func TestTheClaudeCodeCommandSurvivesAShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there the command is written for PowerShell")
	}
	const executable, url = "/opt/it's my $HOME/`echo x` *;/mandate", "http://[::1]:1"
	command := mcpserver.Snippets(executable, url, "mdt_t")[0].Text
	out, err := exec.Command("sh", "-c", `claude() { printf '%s\n' "$@"; }; `+command).Output()
	want := []string{"mcp", "add", "--env", "MANDATE_URL=" + url, "--env", "MANDATE_TOKEN=mdt_t", "--transport", "stdio", "mandate", "--", executable, "mcp", ""}
	if got := strings.Split(string(out), "\n"); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s\ngave %q (%v)", command, got, err)
	}
}
