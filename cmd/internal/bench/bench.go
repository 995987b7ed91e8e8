// Package bench measures the running executable as child processes, through the interfaces that
// agents and owners use, beside floors taken in the same run. A wrong reply ends the run.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/shirou/gopsutil/v4/disk"
)

// Keys name the parts of a run.
const (
	FloorRatio     = "floor_ratio"
	LatencyRatio   = "latency_ratio"
	SignsPerSecond = "signs_per_second"
	HistoryRatio   = "history_ratio"
	StartRatio     = "start_ratio"
	RSS            = "rss_mb"
	DiskBytes      = "disk_bytes_per_operation"
	ReplayRatio    = "replay_ratio"
	Interfaces     = "interfaces"
)

// DefaultKeys are all but Interfaces.
var DefaultKeys = []string{FloorRatio, LatencyRatio, SignsPerSecond, HistoryRatio, StartRatio, RSS, DiskBytes, ReplayRatio}

// The sizes of a run. Samples and rounds shrink with Options.Operations, so that a small run is quick.
const (
	MinOperations = 10
	MaxOperations = 10_000_000

	clients      = 64
	shortHistory = 1000
	crowdSize    = 10_000
)

// Options say what to measure.
type Options struct {
	Operations int
	Keys       []string
	Dir        string    // gets a scratch folder, which is removed
	ProfileDir string    // if set, gets a CPU profile of every child process
	Progress   io.Writer // gets the progress bar
}

type run struct {
	Options
	executable string
	scratch    string
	children   []*child
	bar        *progressbar.ProgressBar
	report     Report
}

// Run measures, and leaves no process or scratch file behind, even if ctx ends first.
func Run(ctx context.Context, options Options) (_ Report, err error) {
	r := &run{Options: options}
	if r.executable, err = os.Executable(); err != nil {
		return Report{}, err
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return Report{}, fmt.Errorf("making a scratch folder: %w", err)
	}
	if r.ProfileDir != "" {
		if err := os.MkdirAll(r.ProfileDir, 0o700); err != nil {
			return Report{}, fmt.Errorf("making the folder for profiles: %w", err)
		}
	}
	if r.scratch, err = os.MkdirTemp(r.Dir, "mandate-bench-"); err != nil {
		return Report{}, fmt.Errorf("making a scratch folder: %w", err)
	}
	defer func() {
		r.endStage()
		for _, c := range r.children {
			c.kill()
		}
		if ctx.Err() != nil {
			err = ctx.Err() // whatever else failed, the interrupt caused it
		}
		err = errors.Join(err, os.RemoveAll(r.scratch))
	}()
	usage, err := disk.Usage(r.scratch)
	if err != nil {
		return Report{}, err
	}
	r.report.Setting = Setting{
		Operations: r.Operations, ShortHistory: min(shortHistory, r.Operations), Clients: clients, CPUs: runtime.NumCPU(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, FileSystem: usage.Fstype, Profiled: r.ProfileDir != "",
	}
	err = r.each(ctx,
		part{r.latency, []string{LatencyRatio}},
		part{r.signing, []string{SignsPerSecond}},
		part{r.withHistory, []string{FloorRatio, HistoryRatio, StartRatio, RSS, DiskBytes, ReplayRatio, Interfaces}},
		part{r.crowded, []string{Interfaces}},
	)
	return r.report, err
}

// part is work that is done if any of its keys is wanted.
type part struct {
	work func(context.Context) error
	keys []string
}

func (r *run) each(ctx context.Context, parts ...part) error {
	for _, p := range parts {
		if r.wants(p.keys...) {
			if err := p.work(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) wants(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(r.Keys, key) })
}

// scaled is a share of the run's operations, within bounds.
func (r *run) scaled(divisor, least, most int) int {
	return min(max(r.Operations/divisor, least), most)
}

func (r *run) folder(name string) string { return filepath.Join(r.scratch, name) }

// stage starts a new progress bar.
func (r *run) stage(title string, steps int) {
	r.endStage()
	r.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(r.Progress), progressbar.OptionSetDescription(title),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionThrottle(250*time.Millisecond), progressbar.OptionShowCount())
}

// advance is called between timings, so that drawing is never measured.
func (r *run) advance(steps int) { _ = r.bar.Add(steps) } // a bar that cannot be drawn spoils no figure

func (r *run) endStage() {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
}
