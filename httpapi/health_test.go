package httpapi_test

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/projections"
)

func TestHealthFailsWhileTheJournalCannotWrite(t *testing.T) {
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") {
			return errors.New("the disk is full")
		}
		return nil
	}))
	j := ok(journal.Open("journal", journal.Options{FS: disk, Create: true, Logger: slog.New(slog.DiscardHandler)}))
	defer j.Close()
	s := serve(t, func(c *desk.Config) { c.Store = ok(projections.Open(j, projections.Options{})) })
	s.handler = httpapi.New(httpapi.Config{Desk: s.Desk.Desk, Journal: j})
	probe := ownerRequest(http.MethodGet, "/healthz", "")
	equal(t, "health at first", s.answer(probe).Code, http.StatusOK)

	full.Store(true)
	compacted := make(chan error)
	go func() { compacted <- j.Compact() }()
	for deadline := time.Now().Add(time.Minute); j.Trouble() == nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	wantRefusal(t, s.answer(probe), http.StatusServiceUnavailable, domain.DeskUnavailable, "disk is full")
	full.Store(false)
	s.Must(<-compacted)
	equal(t, "health afterwards", s.answer(probe).Code, http.StatusOK)
}
