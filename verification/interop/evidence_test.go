package interop

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/desktest/onchain"
	"github.com/mandate-desk/mandate/adapters/devnet"
	"github.com/mandate-desk/mandate/verification/evidence"
	"github.com/mandate-desk/mandate/verification/interop/harness"
)

func TestAnAuditorChecksEvidenceAgainstTheirOwnSources(t *testing.T) {
	d := onchain.New(t)
	d.Sign(d.ProposeGrant(onchain.Terms()))
	key := d.Start("invoice", "USDC", "30")
	d.Settle()
	var archive bytes.Buffer
	d.Must(evidence.WriteZip(&archive, d.Journal, key))
	path := filepath.Join(t.TempDir(), "evidence.zip")
	d.Must(os.WriteFile(path, archive.Bytes(), 0o600))
	another := func(options devnet.Options) []string {
		chain, err := devnet.Start(options)
		d.Must(err)
		t.Cleanup(func() { d.Must(chain.Close()) })
		return chain.URLs()
	}
	for _, c := range []struct {
		sources []string
		status  int
		says    string
	}{
		{nil, 0, "approved by owner key " + d.Owner.Address().String()},
		{d.Chain.URLs(), 0, "Your sources bear it out"},
		{[]string{d.Chain.URLs()[0], d.Chain.URLs()[0]}, 1, "the same node"},
		{another(devnet.Options{}), 1, "does not have the transaction"},
		{another(devnet.Options{ChainID: 5}), 1, "do not serve chain 31337"},
	} {
		args := []string{"evidence", "verify", path, "--complete"}
		for _, source := range c.sources {
			args = append(args, "--rpc", source)
		}
		if result := harness.Run(t, args...); result.Status != c.status || !strings.Contains(result.Stdout+result.Stderr, c.says) {
			t.Errorf("want %q, got %+v", c.says, result)
		}
	}
}
