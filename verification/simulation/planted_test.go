//go:build planted

package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A bug replaces one piece of the product's source, for one build.
var bugs = []struct{ name, file, right, wrong string }{
	{"a skipped sync", "journal/commit.go", "if j.options.Scratch {", "if true {"},
	{"a hold freed on timeout", "domain/transitions.go", "p.Unsigned() && which(i)", "(p.Unsigned() || p.Unconfirmed()) && which(i)"},
	{"a new nonce on retry", "domain/signing/sign.go", "if p.Nonce != nil {\n\t\treturn *p.Nonce, nil", "if p.Nonce != nil {\n\t\treturn t.NextNonce(\"model\"), nil"},
	{"one source believed", "domain/recovery.go", "if seen.Reading == Contradictory {\n\t\treturn Alert(ref, SourcesContradict, seen.Detail)", "if seen.Reading == Contradictory {\n\t\tseen.Reading = Agreed"},
	{"holds not counted", "domain/budget.go", "g.Spent.Add(g.Held).Add(more)", "g.Spent.Add(more)"},
	{"a reorg ignored", "domain/recovery.go", "if known && (seen.Inclusion == nil ||", "if false && (seen.Inclusion == nil ||"},
	{"an outcome final at first sight", "domain/recovery.go", "Inclusion: seen.Inclusion, Sources: seen.Sources, Final: seen.Final}", "Inclusion: seen.Inclusion, Sources: seen.Sources, Final: true}"},
	{"bytes sent after a revocation", "domain/desk/work.go", "ref.Operation.Stop != nil && !latest.Late.Cancel ||", ""},
	{"a step ended without the signer's answer", "domain/transitions.go", "o.Stop = &e.Stop", "o.Stop, o.Asked = &e.Stop, false"},
	{"a window emptied by the clock alone", "domain/rules.go", "return min(c.Now, head)", "return c.Now"},
	{"a lost signature never fetched", "domain/desk/prepare.go", "if err == nil || ref.Progress().Prepared != nil {", "if err == nil && ref.Progress().Prepared != nil && r.paces.get(id).waitingFor == \"\" {"},
	{"payments not copied after a restore", "domain/desk/link.go", "t.Copy(plan, why)", "_, _ = plan, why"},
}

func TestEveryPlantedBugIsCaught(t *testing.T) {
	caught := regexp.MustCompile(`seed \d+ broke a promise: .*`)
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay(t, bug.file, bug.right, bug.wrong),
				"-run", "TestPromisesHoldUnderFaults", ".", "-seeds", "1000").CombinedOutput()
			if err == nil || !caught.Match(output) {
				t.Fatalf("the bug went unnoticed: %v\n%s", err, output)
			}
			t.Logf("%.200s", caught.Find(output))
		})
	}
}

// overlay writes a changed copy of a source file, and returns the file that tells the compiler to use it.
func overlay(t *testing.T, file, right, wrong string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.Abs(filepath.Join("..", "..", file))
	check(err)
	source, err := os.ReadFile(original)
	check(err)
	if n := strings.Count(string(source), right); n != 1 {
		t.Fatalf("%s holds the text to be replaced %d times", file, n)
	}
	dir := t.TempDir()
	changed, index := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	check(os.WriteFile(changed, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600))
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: changed}})
	check(err)
	check(os.WriteFile(index, replacements, 0o600))
	return index
}
