package interop

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mandate-desk/mandate/"

// layers are the rows of docs/architecture.md, from the top. The first prefix that fits a package counts.
var layers = [][]string{
	{"verification/interop", "verification/simulation"},
	{"cmd"},
	{"mcpserver", "httpapi"},
	{"adapters"},
	{"verification"},
	{"projections"},
	{"journal"},
	{"domain/desk", "domain/signing"},
	{"domain"},
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(prefixes []string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path+"/", module+prefix+"/") })
	})
}

func TestPackagesImportOnlyWhatIsBelowThem(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	impure := []string{"os", "io/fs", "math/rand", "math/rand/v2", "crypto/rand", "log", "log/slog", "os/exec"}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		path, layer := fields[0], layerOf(fields[0])
		if layer < 0 {
			t.Errorf("%s is in no layer", path)
		}
		for _, imported := range fields[1:] {
			switch {
			case strings.HasPrefix(imported, module) && (layerOf(imported) < layer || path == module+"journal"):
				t.Errorf("%s imports %s, which is not below it", path, imported)
			case strings.HasPrefix(path, module+"domain") && slices.Contains(impure, imported):
				t.Errorf("%s imports %s, but must get the outside world through arguments and ports", path, imported)
			}
		}
	}
}
