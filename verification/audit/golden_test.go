package audit_test

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

var update = flag.Bool("update", false, "write the golden data folder of the present format anew")

func goldenFolder(format int) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d", format))
}

func TestDataFoldersOfEveryFormatStillOpenReplayAndVerify(t *testing.T) {
	if *update {
		s, dir := tell(t), goldenFolder(domain.Format)
		must(t, os.RemoveAll(dir))
		for name, j := range map[string]*journal.Journal{"journal": s.Journal, "signer/journal": s.signer} {
			must(t, j.Compact())
			must(t, j.Checkpoint(filepath.Join(dir, name)))
		}
	}
	for format := 1; format <= domain.Format; format++ {
		dir := t.TempDir() // opening a store writes to it
		must(t, os.CopyFS(dir, os.DirFS(goldenFolder(format))))
		for name, options := range map[string]audit.Options{"journal": {}, "signer/journal": {Signer: true}} {
			t.Run(fmt.Sprintf("%d/%s", format, name), func(t *testing.T) {
				j, err := journal.Open(filepath.Join(dir, name), journal.Options{Logger: slog.New(slog.DiscardHandler)})
				must(t, err)
				defer j.Close()
				books, err := audit.OpenBooks(j)
				must(t, err)
				if x, err := books.Explain("payer/small"); err != nil || x.Status != domain.Completed {
					t.Errorf("payer/small is %s: %v", x.Status, err)
				}
				if c, err := audit.Compare(t.Context(), j); err != nil || c.Differing > 0 {
					t.Errorf("a change of the projections needs a new layout in projections/table.go: %v %v", c.Differences, err)
				}
				options.Owners = []domain.Address{account(ownerKey).Address}
				if report, err := audit.Verify(t.Context(), j.Records(1, 0), options); err != nil || report.Postchecks == 0 {
					t.Error(report, err)
				}
			})
		}
	}
}
