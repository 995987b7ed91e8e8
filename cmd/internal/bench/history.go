package bench

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/mandate-desk/mandate/journal"
)

// withHistory measures all that needs a long history. Compaction comes last, so that it flatters nothing.
func (r *run) withHistory(ctx context.Context) error {
	large, err := r.newSite(ctx, "desk-large")
	if err != nil {
		return err
	}
	if err := r.load(ctx, large); err != nil {
		return err
	}
	return r.each(ctx,
		part{func(ctx context.Context) error { return r.besideShortHistory(ctx, large) }, []string{HistoryRatio, StartRatio, Interfaces}},
		part{large.retire, r.Keys},
		part{func(ctx context.Context) error { return r.replay(ctx, large) }, []string{ReplayRatio}},
		part{func(context.Context) error { return r.diskUse(large) }, []string{DiskBytes}},
	)
}

func (r *run) besideShortHistory(ctx context.Context, large *site) error {
	small, err := r.newSite(ctx, "desk-small")
	if err != nil {
		return err
	}
	small.history = r.report.Setting.ShortHistory
	if _, _, err := small.pay(ctx, clients, small.history); err != nil {
		return err
	}
	sites := pair{small, large}
	return r.each(ctx,
		part{func(ctx context.Context) error { return r.calls(ctx, sites) }, []string{HistoryRatio}},
		part{func(ctx context.Context) error { return r.interfaces(ctx, sites) }, []string{Interfaces}},
		part{func(ctx context.Context) (err error) {
			r.report.Start, err = r.starts(ctx, sites)
			r.report.StartRatio = r.report.Start.Ratio
			return err
		}, []string{StartRatio}},
		part{small.retire, r.Keys},
	)
}

func (r *run) calls(ctx context.Context, sites pair) error {
	kinds, err := r.compare(ctx, "Every kind of call", sites, r.scaled(100, 3, 51), slices.Concat(toolProbes, listProbes, ownerProbes))
	if err != nil {
		return err
	}
	slices.SortFunc(kinds, func(a, b Comparison) int { return cmp.Compare(b.Large, a.Large) })
	r.report.History, r.report.HistoryRatio = kinds, kinds[0].Ratio
	return nil
}

// starts times each desk from exec to its first answered tool call, after an orderly stop.
func (r *run) starts(ctx context.Context, sites pair) (Comparison, error) {
	kinds, err := r.compare(ctx, "Starting", sites, r.scaled(100, 1, 9), []probe{
		{"stop", func(_ context.Context, s *site) error { return s.stop() }},
		{"start", func(ctx context.Context, s *site) error {
			if err := s.start(ctx); err != nil {
				return err
			}
			_, _, err := s.drive(ctx, 1, 0, 1, func(c *caller, _ int) error { return getContext(c) })
			return err
		}},
	})
	if err != nil {
		return Comparison{}, err
	}
	return kinds[1], nil
}

// replay times the whole command, which also compares what it rebuilt and fails on a difference.
func (r *run) replay(ctx context.Context, s *site) error {
	r.stage("Replaying", 1)
	start := time.Now()
	if err := s.command(ctx, "replay", "journal", "replay"); err != nil {
		return err
	}
	r.report.Replay = paceOf(r.Operations, time.Since(start))
	r.report.ReplayRatio = r.report.Replay.PerSecond / r.report.Load.PerSecond
	return nil
}

// diskUse counts every file of the data folder against the load's operations alone, not the probes' few more.
func (r *run) diskUse(s *site) error {
	r.stage("Compacting", 1)
	j, err := journal.Open(filepath.Join(s.dir, "journal"), journal.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if err := errors.Join(j.Compact(), j.Close()); err != nil {
		return err
	}
	err = filepath.WalkDir(s.dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			r.report.Load.CompactedBytes += info.Size()
		}
		return err
	})
	r.report.DiskBytes = float64(r.report.Load.CompactedBytes) / float64(r.Operations)
	return err
}
