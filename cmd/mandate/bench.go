package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/cmd/internal/bench"
	"github.com/mandate-desk/mandate/domain"
)

func (c *cli) benchCommand() *cobra.Command {
	options, known := bench.Options{Progress: os.Stderr}, append(slices.Clone(bench.DefaultKeys), bench.Interfaces)
	command := &cobra.Command{
		Use: "bench", Short: "Measure this program on this machine",
		Long: "Measure this program on scratch folders, beside floors taken in the same run. Your own desk is not touched.\n" +
			"A missed target is shown, and is no error. The keys are:\n  " + strings.Join(known, "\n  ") + " (only if named)",
		Example: "  mandate bench\n  mandate bench --operations 20000 --only floor_ratio,latency_ratio --json",
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Operations < bench.MinOperations || options.Operations > bench.MaxOperations {
				return usagef("--operations is from %d to %d", bench.MinOperations, bench.MaxOperations)
			}
			if !command.Flags().Changed("only") {
				options.Keys = slices.Clone(bench.DefaultKeys)
			} else if len(options.Keys) == 0 {
				return usagef("--only is empty")
			}
			for i, key := range options.Keys {
				if options.Keys[i] = strings.TrimSpace(key); !slices.Contains(known, options.Keys[i]) {
					return usagef("--only has no key %s; there are %s", domain.Quote(key), strings.Join(known, ", "))
				}
			}
			// The folder for temporary files is often in memory, where a sync costs nothing.
			if options.Dir == "" {
				if options.Dir, err = os.UserCacheDir(); err != nil {
					return usagef("name a folder with --dir: %v", err)
				}
			}
			if c.json && !isTerminal(os.Stderr) {
				options.Progress = io.Discard // a program reads errors there
			}
			report, err := bench.Run(command.Context(), options)
			if err != nil {
				return err
			}
			return c.print(report, func(p *page) { showBench(p, report) })
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Operations, "operations", 100_000, "the `number` of operations in the long history")
	flags.StringSliceVar(&options.Keys, "only", nil, "measure only these `keys`")
	flags.StringVar(&options.Dir, "dir", "", "a `folder` on the disk to measure (default: the user's cache folder)")
	flags.StringVar(&options.ProfileDir, "profile", "", "write a CPU profile of each process into this `folder`")
	flags.Lookup("profile").Hidden = true
	command.AddCommand(&cobra.Command{
		Use: bench.FloorCommand + " DIR", Hidden: true, Args: arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error { return bench.ServeFloor(command.Context(), args[0]) },
	}, &cobra.Command{
		Use: bench.SignerCommand + " DIR SOCKET OWNER", Hidden: true, Args: arguments(3, 3),
		RunE: func(command *cobra.Command, args []string) error {
			owner, err := domain.ParseAddress(args[2])
			if err != nil {
				return err
			}
			return bench.ServeSigner(command.Context(), args[0], args[1], owner)
		},
	})
	return command
}

func showBench(p *page, r bench.Report) {
	s := r.Setting
	p.line("%d operations, %d clients, %s, %s, file system %s", s.Operations, s.Clients, counted(s.CPUs, "CPU"), s.Platform, s.FileSystem)
	if s.FileSystem == "tmpfs" || s.FileSystem == "ramfs" {
		p.line("That file system is in memory, so these are not the figures of a durable desk. Name a disk with --dir.")
	}
	if s.Profiled {
		p.line("Profiling slowed every process.")
	}
	p.line("")
	figure := func(key string, value float64, decimals int, target string, met bool, format string, args ...any) {
		if !met {
			target += " (missed)"
		}
		if value != 0 {
			p.row(key, fmt.Sprintf("%.*f", decimals, value), target, fmt.Sprintf(format, args...))
		}
	}
	slowest := bench.Comparison{}
	if len(r.History) > 0 {
		slowest = r.History[0]
	}
	figure(bench.FloorRatio, r.FloorRatio, 2, "at least 0.7", r.FloorRatio >= 0.7, "%.0f calls/s; the floor makes %.0f", r.Throughput.Desk, r.Throughput.Floor)
	figure(bench.LatencyRatio, r.LatencyRatio, 2, "at most 1.5", r.LatencyRatio <= 1.5, "%.3f ms; the floor takes %.3f", r.Latency.Desk, r.Latency.Floor)
	figure(bench.SignsPerSecond, r.SignsPerSecond, 0, "3 × a capped peer (not run)", true, "on a stand-in chain; nothing is sent")
	figure(bench.HistoryRatio, r.HistoryRatio, 2, "at most 1.5", r.HistoryRatio <= 1.5, "%s: %.3f ms; %.3f at %d operations", slowest.Kind, slowest.Large, slowest.Small, s.ShortHistory)
	figure(bench.StartRatio, r.StartRatio, 2, "at most 2", r.StartRatio <= 2, "%.0f ms; %.0f at %d operations", r.Start.Large, r.Start.Small, s.ShortHistory)
	figure(bench.RSS, r.RSS, 0, "at most 200", r.RSS <= 200, "just after the load")
	figure(bench.DiskBytes, r.DiskBytes, 0, "at most 1500", r.DiskBytes <= 1500, "%.1f MB after compaction", float64(r.Load.CompactedBytes)/1e6)
	figure(bench.ReplayRatio, r.ReplayRatio, 2, "at least 5", r.ReplayRatio >= 5, "%.0f operations/s; %.0f through MCP", r.Replay.PerSecond, r.Load.PerSecond)

	short, long := fmt.Sprintf("At %d", s.ShortHistory), fmt.Sprintf("At %d", s.Operations)
	showComparisons(p, r.History, "Call", short, long)
	showComparisons(p, r.Interfaces, "Interface", short, long)
	showComparisons(p, r.Crowded.Calls, fmt.Sprintf("With %d mandates and open requests", r.Crowded.Size), "Without", "With")
}

func showComparisons(p *page, kinds []bench.Comparison, title, small, large string) {
	if len(kinds) == 0 {
		return
	}
	p.line("")
	p.row(title, small, large, "Ratio")
	for _, kind := range kinds {
		p.row(kind.Kind, fmt.Sprintf("%.3f ms", kind.Small), fmt.Sprintf("%.3f ms", kind.Large), fmt.Sprintf("%.2f", kind.Ratio))
	}
}

// profileFlag lets any command write a CPU profile. It is for developers, and so hidden.
func profileFlag(root *cobra.Command) {
	root.PersistentFlags().String("cpuprofile", "", "write a CPU profile to this `file`")
	root.PersistentFlags().Lookup("cpuprofile").Hidden = true
}

// profiled does a command's work, under the profiler if --cpuprofile asks for it.
func profiled(command *cobra.Command, work func() error) (err error) {
	path := command.Flag("cpuprofile").Value.String()
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}
