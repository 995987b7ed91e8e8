package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mandate-desk/mandate/domain"
)

// Facilitator is a `mandate facilitator` process with a throwaway key. It is killed when the test ends.
type Facilitator struct {
	*Process
	Dir    string // the data folder, in which the test puts mandate.toml before Start
	GasKey domain.Address
	URL    string // changes at each Start
	// Executable, if set, runs in place of Binary from the next start on.
	Executable string

	passphraseFile string
}

// NewFacilitator makes the gas key, in a folder of its own.
func NewFacilitator(tb testing.TB) *Facilitator {
	tb.Helper()
	d := &Desk{Dir: tb.TempDir(), tb: tb}
	f := &Facilitator{Process: newProcess(d, "facilitator"), Dir: d.Dir, passphraseFile: filepath.Join(tb.TempDir(), "passphrase")}
	d.must(os.WriteFile(f.passphraseFile, []byte(SignerPassphrase), 0o600))
	var setup struct{ Address domain.Address }
	d.must(json.Unmarshal([]byte(d.Run("facilitator", "init", "--json", "--passphrase-file", f.passphraseFile)), &setup))
	f.GasKey = setup.Address
	return f
}

var facilitatorURL = regexp.MustCompile(`answers at (\S+),`)

// Start runs the facilitator on a free port, and returns once it answers.
func (f *Facilitator) Start() {
	f.desk.tb.Helper()
	f.desk.Executable = f.Executable
	earlier := len(f.Log())
	f.launch(func() bool { return facilitatorURL.MatchString(f.Log()[earlier:]) }, "facilitator", "--listen", "127.0.0.1:0", "--passphrase-file", f.passphraseFile)
	f.URL = facilitatorURL.FindStringSubmatch(f.Log()[earlier:])[1]
}
