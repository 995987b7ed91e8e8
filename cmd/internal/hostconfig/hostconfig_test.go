package hostconfig_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/cmd/internal/hostconfig"
	"github.com/mandate-desk/mandate/mcpserver"
)

const added = `"mandate":{"command":"/bin/mandate","args":["mcp"],"env":{"MANDATE_URL":"u","MANDATE_TOKEN":"new"}}`

func install(path string) (string, error) {
	launch := mcpserver.ClientConfig("/bin/mandate", "u", "new").Servers.Mandate
	return hostconfig.Hosts[0].Install(path, launch, func(old mcpserver.Environment) bool { return old.Token == "stale" })
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func textOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestMergingLosesNothing(t *testing.T) {
	for before, want := range map[string]string{
		"":                     `{"mcpServers":{` + added + `}}`,
		"\ufeff{\"z\": 1}\r\n": `{"z":1,"mcpServers":{` + added + `}}`,
		`{"z":12345678901234567890.10,"mcpServers":{"x":{"a":"<é>"}},"a":null}`: `{"z":12345678901234567890.10,"mcpServers":{"x":{"a":"<é>"},` + added + `},"a":null}`,
		`{"mcpServers":{"mandate":{"env":{"MANDATE_TOKEN":"stale"}}}}`:          `{"mcpServers":{` + added + `}}`,
	} {
		path := fileWith(t, before)
		backup, err := install(path)
		var got bytes.Buffer
		if err != nil || json.Compact(&got, []byte(textOf(t, path))) != nil || got.String() != want {
			t.Fatalf("%q became %s (%v)", before, textOf(t, path), err)
		}
		if before != "" && textOf(t, backup) != before {
			t.Errorf("the backup of %q holds %q", before, textOf(t, backup))
		}
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the file is %v (%v)", info, err)
		}
	}
}

func TestAFileThatCannotBeMergedSafelyIsLeftAlone(t *testing.T) {
	for before, want := range map[string]string{
		"{ // mine\n}":                      "comments",
		`[]`:                                "shape",
		`{"mcpServers":[]}`:                 "shape",
		`{"mcpServers":{},"mcpServers":{}}`: "twice",
		`{"mcpServers":{"mandate":{"env":{"MANDATE_TOKEN":"live"}}}}`: "another server",
	} {
		path := fileWith(t, before)
		if _, err := install(path); err == nil || !strings.Contains(err.Error(), want) || textOf(t, path) != before {
			t.Errorf("%q became %q (%v)", before, textOf(t, path), err)
		}
	}
}

func TestALinkAndAnEarlierBackupSurvive(t *testing.T) {
	target, link := fileWith(t, `{"a":1}`), filepath.Join(t.TempDir(), "link.json")
	if err := os.Symlink(target, link); err != nil {
		t.Skip("this user cannot make links:", err)
	}
	if err := os.WriteFile(target+".before-mandate", []byte("older"), 0o600); err != nil {
		t.Fatal(err)
	}
	backup, err := install(link)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Readlink(link); err != nil || !strings.Contains(textOf(t, target), "MANDATE_TOKEN") {
		t.Errorf("the link was replaced (%v)", err)
	}
	if textOf(t, target+".before-mandate") != "older" || textOf(t, backup) != `{"a":1}` {
		t.Error("a backup was lost")
	}
}
