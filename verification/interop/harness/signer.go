package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
)

// The passphrases of the keys that NewSigner makes.
const (
	OwnerPassphrase  = "heron-violet-anchor-owner"
	SignerPassphrase = "walnut-comet-ladder-signer"
)

// Signer is a `mandate signer serve` process on a desk's folder. It is killed when the test ends.
type Signer struct {
	*Process
	Address domain.Address // of the spending key
	// The files to give to --passphrase-file.
	OwnerPassphraseFile, PassphraseFile string
}

// NewSigner makes throwaway owner and spending keys. The signer adopts the networks that
// mandate.toml has now.
func (d *Desk) NewSigner() *Signer {
	d.tb.Helper()
	files := d.tb.TempDir()
	s := &Signer{Process: newProcess(d, "signer"), OwnerPassphraseFile: filepath.Join(files, "owner"), PassphraseFile: filepath.Join(files, "signer")}
	d.must(os.WriteFile(s.OwnerPassphraseFile, []byte(OwnerPassphrase), 0o600))
	d.must(os.WriteFile(s.PassphraseFile, []byte(SignerPassphrase), 0o600))
	key, err := ownerkey.Create(ownerkey.Path(d.Dir), OwnerPassphrase, ownerkey.Weak)
	d.must(err)
	var setup struct{ Address domain.Address }
	d.must(json.Unmarshal([]byte(d.Run("signer", "init", "--yes", "--json", "--passphrase-file", s.PassphraseFile)), &setup))
	d.Key, s.Address = key, setup.Address
	return s
}

// Start runs the signer, and returns once its socket takes calls.
func (s *Signer) Start() {
	s.desk.tb.Helper()
	earlier := len(s.Log())
	s.launch(func() bool { return strings.Contains(s.Log()[earlier:], "the signer is serving") }, "signer", "serve", "--passphrase-file", s.PassphraseFile)
}
