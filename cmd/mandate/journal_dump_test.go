package main

import (
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mandate-desk/mandate/cmd/internal/app"
	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
	"github.com/mandate-desk/mandate/verification/audit"
)

func TestAStalledFollowerLetsTheDeskStartAndMissesNothing(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c := &cli{dataDir: t.TempDir()}
	j, err := journal.Open(filepath.Join(c.dataDir, "journal"), journal.Options{Create: true})
	check(err)
	store, err := projections.Open(j, projections.Options{})
	check(err)
	desk.Books{Store: store, Clock: func() domain.Time { return 1 }}.Do(domain.Owner, func(t *desk.Txn) {
		t.Record(&domain.DeskCreated{Format: domain.Format, Desk: domain.Hash{1}})
		for range 40 {
			t.Record(&domain.DeskRestored{Reason: strings.Repeat("long ", dumpChunkBytes/50)})
		}
	})
	check(j.Close())

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, w := io.Pipe()
	go func() { w.CloseWithError(c.dump(ctx, audit.Filter{}, false, true, w)) }()
	next, stop := iter.Pull2(journal.ReadDump(r))
	defer stop()
	var chain journal.Chain
	read := func() journal.Record {
		record, err, _ := next()
		check(errors.Join(err, chain.Add(record)))
		return record
	}
	read() // the dump has the journal open, and now its reader stalls

	var running *app.App
	for deadline := time.Now().Add(time.Minute); running == nil; time.Sleep(20 * time.Millisecond) {
		if running, err = app.Start(app.Options{DataDir: c.dataDir, Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}); time.Now().After(deadline) {
			check(err)
		}
	}
	defer running.Close()
	api, err := client.Connect(c.dataDir)
	check(err)
	defer api.Close()
	for _, agent := range []string{"first", "second"} {
		_, err = api.AddAgent(ctx, agent)
		check(err)
		for record := read(); record.Type != "agent.added"; {
			record = read()
		}
	}
	check(running.Close())
	if _, err, _ := next(); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a desk that stopped ended the dump with %v", err)
	}
}
