package signer

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
)

// withoutKey changes a stopped signer's journal as anyone with access to its files could.
func (f *fixture) withoutKey(change func(*desk.Txn)) {
	j := must(journal.Open(f.folder.path(journalDir), journal.Options{}))
	desk.Books{Store: must(projections.Open(j, projections.Options{})), Clock: driver.Now}.Do(domain.Owner, change)
	f.check(j.Close())
}

// graftRows makes a change, then keeps only its rows, so that records and head stay as they were sealed.
func (f *fixture) graftRows(change func(*desk.Txn)) {
	f.stop()
	twin := &fixture{TB: f.TB, Client: NewClient(shortDir(f), "")}
	f.check(copyTree(f.folder.path(journalDir), twin.folder.path(journalDir)))
	twin.withoutKey(change)
	from, to := must(journal.Open(twin.folder.path(journalDir), journal.Options{})), must(journal.Open(f.folder.path(journalDir), journal.Options{}))
	rows, batch := from.Snapshot(), to.Begin()
	for key, value := range rows.Ascend(nil, nil) {
		batch.Set(key, value)
	}
	batch.Commit().Wait()
	f.check(errors.Join(rows.Close(), from.Close(), to.Close()))
}

func TestFilesChangedWithoutThePassphraseAreRefused(t *testing.T) {
	other := setUp(t, local("http://127.0.0.1:1", "http://127.0.0.1:2"))
	newOwner := func(t *desk.Txn) {
		t.Record(&domain.OwnersChanged{Owners: domain.Owners{Version: 2, Keys: []domain.OwnerKey{accountKey(stranger)}}})
	}
	newGrant := func(t *desk.Txn) { t.Record(&domain.MandateGranted{Grant: terms()}) }
	for what, tamper := range map[string]func(*fixture){
		"another signer's settings": func(f *fixture) {
			f.check(f.folder.write(settingsFile, must(os.ReadFile(other.folder.path(settingsFile)))))
		},
		"no settings": func(f *fixture) { f.check(f.folder.remove(settingsFile)) },
		"another signer's journal": func(f *fixture) {
			f.check(errors.Join(os.RemoveAll(f.folder.path(journalDir)), copyTree(other.folder.path(journalDir), f.folder.path(journalDir))))
		},
		"an appended owner key": func(f *fixture) { f.withoutKey(newOwner) },
		"an appended grant":     func(f *fixture) { f.withoutKey(newGrant) },
		"an owner key's row":    func(f *fixture) { f.graftRows(newOwner) },
		"a grant's row":         func(f *fixture) { f.graftRows(newGrant) },
	} {
		f := setUp(t)
		tamper(f)
		f.fails(what, f.serve(), domain.Unauthorized)
	}
}

func TestAMissingJournalIsNeverMadeAnew(t *testing.T) {
	f := setUp(t)
	f.check(os.RemoveAll(f.folder.path(journalDir)))
	if err := f.serve(); !errors.Is(err, journal.ErrMissing) {
		t.Errorf("got %v", err)
	}
	_, err := Init(Setup{Dir: f.dir, Passphrase: passphrase, Owner: stranger, Cost: ownerkey.Weak, Build: build})
	f.fails("init over the key", err, domain.WrongState)
	if must(Unlock(f.dir, passphrase)).Address() != f.address {
		t.Error("the key has changed")
	}
}

func TestAnInterruptedInitCountsAsNothing(t *testing.T) {
	f := setUp(t)
	f.check(f.folder.write(unfinishedFile, nil))
	if _, found := f.Card(); found {
		t.Error("a desk would pair with it")
	}
	f.fails("serving", f.serve(), domain.NotFound)
	address := must(Init(Setup{Dir: f.dir, Passphrase: passphrase, Owner: stranger, Cost: ownerkey.Weak, Build: build}))
	if f.start().authority().Signer != address {
		t.Error("the second init did not take its place")
	}
}

func TestAnExportedKeyOpensElsewhereAndCountsAsBackedUp(t *testing.T) {
	f, out := setUp(t), filepath.Join(t.TempDir(), "key.json")
	backedUp := func(dir string) bool {
		info, _ := NewClient(dir, "").Info(t.Context()) // no signer runs
		return info.BackedUp && info.Address == f.address
	}
	unlocked := must(Unlock(f.dir, passphrase))
	f.fails("into its own folder", unlocked.Export(f.folder.path("copy.json")), domain.InvalidInput)
	if backedUp(f.dir) {
		t.Error("backed up before any export")
	}
	f.check(unlocked.Export(out))
	f.fails("over a file", unlocked.Export(out), domain.IDConflict)
	elsewhere := shortDir(t)
	must(Init(Setup{Dir: elsewhere, Passphrase: passphrase, Owner: stranger, Import: out, Cost: ownerkey.Weak, Build: build}))
	if !backedUp(f.dir) || !backedUp(elsewhere) {
		t.Error("an exported or imported key does not count as backed up")
	}
}

func TestARestoredSignerKeepsItsSignaturesButNoMandate(t *testing.T) {
	for _, running := range []bool{true, false} {
		f, backup := onDevnet(t).grant(), filepath.Join(t.TempDir(), "backup")
		signature, epoch := f.signs(f.payment(1, 5)), f.greeting.Epoch
		if !running {
			f.stop()
		}
		f.check(f.Backup(t.Context(), backup))
		f.stop()
		f.fails("over a signer", Restore(backup, f.dir), domain.WrongState)
		f.check(errors.Join(os.RemoveAll(f.dir), Restore(backup, f.dir)))
		f.start().pair().refuses("under the old mandate", f.payment(2, 5), domain.MandateRevoked)
		if f.greeting.Epoch == epoch || f.start().authority().Epoch != f.greeting.Epoch {
			t.Error("a restore must start exactly one new epoch")
		}
		if page := must(f.History(t.Context(), domain.Mark{})); !reflect.DeepEqual(page.Plans[0].Signatures[0], signature) {
			t.Error("the signature was lost")
		}
	}
}

func TestResetOwnerShutsOutTheLostKey(t *testing.T) {
	f, found := onDevnet(t).grant(), newOwner(t)
	unlocked := must(Unlock(f.dir, passphrase))
	f.fails("while it runs", unlocked.ResetOwner(found.Address()), domain.WrongState)
	f.stop()
	f.fails("to the spending key", unlocked.ResetOwner(f.address), domain.InvalidInput)
	f.check(unlocked.ResetOwner(found.Address()))
	f.start().pair().refuses("under the old mandate", f.payment(1, 5), domain.MandateRevoked)
	grant := terms()
	if grant.ID = "m2"; f.forward(f.granted(grant)) == nil {
		t.Error("the lost key still grants")
	}
	f.owner = found
	f.accepts(f.granted(grant))
}

func TestTheCredentialStoreUnlocksOnlyWhileItHoldsThePassphrase(t *testing.T) {
	keyring.MockInit() // a stand-in for the system's store
	f := setUp(t)
	f.fails("saving a wrong one", SavePassphrase(f.dir, "wrong"), domain.Unauthorized)
	f.check(SavePassphrase(f.dir, passphrase))
	if must(UnlockFromKeyring(f.dir)).Address() != f.address {
		t.Error("another key was unlocked")
	}
	f.check(ForgetPassphrase(f.dir))
	_, err := UnlockFromKeyring(f.dir)
	f.fails("after forgetting", err, domain.NotFound)
}
