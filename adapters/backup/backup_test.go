package backup_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mandate-desk/mandate/adapters/backup"
	"github.com/mandate-desk/mandate/adapters/desktest"
	"github.com/mandate-desk/mandate/domain"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func (s *site) restore(dir string, target backup.Target) *backup.Report {
	s.t.Helper()
	target.DataDir = s.data
	report, err := backup.Restore(s.t.Context(), dir, target)
	if must(s.t, err); len(report.Warnings) > 0 || len(report.Regrants) != 1 {
		s.t.Fatalf("%+v", report)
	}
	return report
}

// spendTheRest shows that the old mandate is dead, and that the new one allows exactly what was left.
func (s *site) spendTheRest(report *backup.Report, left domain.AmountText) {
	s.t.Helper()
	terms := report.Regrants[0].Terms
	if terms.Assets[0].Total != left {
		s.t.Fatalf("the new total is %s, want %s", terms.Assets[0].Total, left)
	}
	s.pay("on-the-old-mandate", "1", domain.Denied)
	s.grant(*terms)
	s.pay("the-rest", left, domain.Completed)
	s.pay("more", "0.01", domain.Denied)
}

func TestALostDeskLearnsFromTheSignerWhatItPaid(t *testing.T) {
	for _, signerRuns := range []bool{true, false} {
		t.Run(map[bool]string{true: "signer running", false: "signer stopped"}[signerRuns], func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			dir := s.backUp()
			s.pay("after", "35", domain.Completed)
			if s.stopDesk(); !signerRuns {
				s.stopSigner()
			}
			must(t, os.RemoveAll(s.data))

			report := s.restore(dir, backup.Target{})
			if !report.DeskRestored || report.SignerRestored || len(report.Gaps) > 0 || len(report.Payments) != 1 || report.Payments[0].Operation != "buyer/after" {
				t.Fatalf("%+v", report)
			}
			want := `mandate grant --agent buyer --asset USDC --network local --per-transfer 60 --total 55 --auto-approve 60 --to 'O'"'"'Neil $(Sons)=` + desktest.Supplier + `' `
			if command := report.Regrants[0].Command; !strings.HasPrefix(command, want) {
				t.Errorf("got %s\nwant %s…", command, want)
			}
			if !signerRuns {
				s.startSigner()
			}
			s.startDesk()
			s.pay("after", "35", domain.Completed) // the agent's retry moves nothing
			s.spendTheRest(report, "55")
			s.finish(100)
		})
	}
}

func TestATokenReplacedSinceTheBackupDoesNotComeBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	leaked, err := s.RotateAgent("buyer")
	must(t, err)
	dir := s.backUp()
	_, err = s.RotateAgent("buyer")
	must(t, err)
	s.stopDesk()
	must(t, os.RemoveAll(s.data))

	report := s.restore(dir, backup.Target{})
	s.startDesk()
	if _, works := s.Authenticate(leaked.Token); works || !slices.Equal(report.TokensEnded, []string{"buyer"}) {
		t.Errorf("the old token works: %t; ended: %q", works, report.TokensEnded)
	}
	s.finish(10)
}

func TestALostSignerComesBackWithoutItsOldBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := s.backUp()
	s.pay("after", "35", domain.Completed)
	s.stop()
	must(t, os.RemoveAll(s.signerDir))

	report := s.restore(dir, backup.Target{})
	if report.DeskRestored || !report.SignerRestored || len(report.Gaps)+len(report.Payments)+len(report.TokensEnded) > 0 {
		t.Fatalf("%+v", report)
	}
	s.start()
	s.spendTheRest(report, "55")
	s.finish(100)
}

func TestWithBothLostTheChainShowsWhatIsMissing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir := s.backUp()
	s.pay("after", "35", domain.Completed)
	s.pay("later", "5", domain.Completed)
	s.stop()
	must(t, os.RemoveAll(s.signerDir))
	must(t, os.RemoveAll(s.data))

	report := s.restore(dir, backup.Target{})
	if !report.DeskRestored || !report.SignerRestored || len(report.Gaps) != 1 || report.Gaps[0].First != 1 || report.Gaps[0].Last != 2 {
		t.Fatalf("%+v", report)
	}
	s.start()
	report.Regrants[0].Terms.Assets[0].Total = "50" // as the owner is told to
	s.spendTheRest(report, "50")
	s.finish(100)
}

func TestARestoreNeverOverwritesOrBelievesADamagedBackup(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	dir, target := s.backUp(), backup.Target{DataDir: s.data}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
	_, err := backup.Create(t.Context(), s.source(), dir)
	wantError(t, err, "not empty")
	_, err = backup.Restore(t.Context(), dir, target)
	wantError(t, err, "stop it first")
	s.stopDesk()
	_, err = backup.Restore(t.Context(), dir, backup.Target{DataDir: s.data, ReplaceSigner: true})
	wantError(t, err, "signer is running")
	s.stop()
	_, err = backup.Restore(t.Context(), dir, target)
	wantError(t, err, "nothing that the backup holds is missing")
	_, err = backup.Restore(t.Context(), s.data, target)
	wantError(t, err, "not a backup")

	for name, reason := range map[string]string{"signer-folder/key.json": "checksum", "desk-journal/head": "checksum", "manifest.json": "unreadable"} {
		broken, fresh := t.TempDir(), filepath.Join(t.TempDir(), "data")
		must(t, os.CopyFS(broken, os.DirFS(dir)))
		must(t, os.Truncate(filepath.Join(broken, name), 10))
		_, err = backup.Restore(t.Context(), broken, backup.Target{DataDir: fresh})
		wantError(t, err, reason)
		if _, err := os.Stat(fresh); err == nil {
			t.Errorf("a backup with a damaged %s left something behind", name)
		}
	}

	must(t, os.RemoveAll(filepath.Join(s.data, "journal", "store"))) // damage, which needs no flag
	report := s.restore(dir, backup.Target{ReplaceSigner: true})
	if len(report.MovedAside) != 2 {
		t.Fatalf("%+v", report)
	}
	for i, kept := range []string{"key.json", "head"} {
		_, err := os.Stat(filepath.Join(report.MovedAside[i], kept))
		must(t, err)
	}
	_, err = backup.Verify(t.Context(), dir) // the backup serves again
	must(t, err)
	s.start()
	s.finish(10)
}

func TestABackupSaysWhenItLacksTheSigner(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stopSigner()
	must(t, os.Rename(s.signerDir, s.signerDir+"-elsewhere"))
	manifest, err := backup.Create(t.Context(), s.source(), t.TempDir())
	if must(t, err); manifest.Signer != nil || !strings.Contains(manifest.SignerMissing, "no spending key") {
		t.Errorf("%+v", manifest)
	}
}

func TestWithoutABackupANewDeskCopiesWhatItsSignerPaid(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stopDesk()
	must(t, os.RemoveAll(filepath.Join(s.data, "journal")))
	s.startDesk()
	_, err := s.AddAgent("buyer")
	must(t, err)
	s.pay("before", "10", domain.Completed)
	s.finish(10)
}
