package service

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func host(system string) Host {
	return Host{System: system, Executable: "/usr/local/bin/mandate", DataDir: `/srv/100% "$HOME" & <é>`, User: "ada", UserID: "1000", Home: "/Users/ada"}
}

func install(t *testing.T, h Host) Plan {
	t.Helper()
	plan, err := Install(h)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestSystemdRunsDeskAndSignerAsTwoUsersAndKeepsPathsAsText(t *testing.T) {
	plan := install(t, host("linux"))
	for i, lines := range [][]string{
		{"User=ada", `ExecStart="/usr/local/bin/mandate" serve --data "/srv/100%% \"$$HOME\" & <é>"`, `ReadWritePaths="/srv/100%% \"$HOME\" & <é>"`},
		{"User=mandate-signer", "LoadCredentialEncrypted=mandate-signer:" + credentialPath, "ProtectHome=yes", "NoNewPrivileges=yes"},
		{"m ada mandate"},
	} {
		for _, line := range lines {
			if !slices.Contains(strings.Split(plan.Write[i].Text, "\n"), line) {
				t.Errorf("%s lacks %s", plan.Write[i].Path, line)
			}
		}
	}
	if strings.Contains(plan.Write[0].Text, "Credential") {
		t.Error("the desk is handed a credential")
	}
}

func TestSystemdSaysHowToMoveAnExistingSigner(t *testing.T) {
	steps := strings.Join(install(t, host("linux")).Next, "\n")
	if want := `sudo mv '/srv/100% "$HOME" & <é>'/signer `; !strings.Contains(steps, want) {
		t.Errorf("%s\nlacks %s", steps, want)
	}
}

func TestLaunchdAndWindowsGetTheDataFolderAsOneArgument(t *testing.T) {
	mac := host("darwin")
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(install(t, mac).Write[1].Text), &plist); err != nil {
		t.Fatal(err)
	}
	if want := []string{mac.Executable, "signer", "serve", "--keyring", "--data", mac.DataDir}; !slices.Equal(plist.Arguments, want) {
		t.Errorf("launchd runs %q, not %q", plist.Arguments, want)
	}

	windows := host("windows")
	windows.DataDir = `D:\R&D é\`
	var task struct {
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	if err := xml.Unmarshal([]byte(install(t, windows).Write[0].Text), &task); err != nil {
		t.Fatal(err)
	}
	if want := `"serve" "--data" "D:\R&D é\\"`; task.Arguments != want {
		t.Errorf("Windows runs %s, not %s", task.Arguments, want)
	}
}

func TestUnsafeInstallationsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Host){
		"a desk as root":          func(h *Host) { h.UserID = "0" },
		"one user for both":       func(h *Host) { h.User = signerUser },
		"a program in a home":     func(h *Host) { h.Executable = "/home/ada/go/bin/mandate" },
		"a line break in a path":  func(h *Host) { h.DataDir = "/srv\nUser=root" },
		"a space in a user":       func(h *Host) { h.User = "ada root" },
		"a variable on Windows":   func(h *Host) { h.System = "windows" },
		"an unknown kind of host": func(h *Host) { h.System = "plan9" },
	} {
		h := host("linux")
		spoil(&h)
		if _, err := Install(h); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestUninstallRemovesWhatInstallWroteEvenIfNothingRuns(t *testing.T) {
	root, h := t.TempDir(), host("linux")
	var ran []string
	record := func(_ context.Context, command []string) error {
		if ran = append(ran, strings.Join(command, " ")); slices.Contains(command, "disable") {
			return errors.New("not loaded")
		}
		return nil
	}
	plan := install(t, h)
	if err := plan.Apply(t.Context(), root, record); err != nil {
		t.Fatal(err)
	}
	for _, file := range plan.Write {
		if text, err := os.ReadFile(root + file.Path); string(text) != file.Text {
			t.Errorf("%s was not written: %v", file.Path, err)
		}
	}
	if !slices.Contains(ran, "systemctl enable mandate-signer.service mandate.service") {
		t.Errorf("nothing was enabled: %q", ran)
	}
	removal, err := Uninstall(h)
	if err := errors.Join(err, removal.Apply(t.Context(), root, record), removal.Apply(t.Context(), root, record)); err != nil {
		t.Fatal(err)
	}
	for _, file := range plan.Write {
		if _, err := os.Stat(root + file.Path); err == nil {
			t.Errorf("%s is still there", file.Path)
		}
	}
}
