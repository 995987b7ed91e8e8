package bench

import (
	"slices"
	"time"
)

// Report has a member for each key that was measured, and then the figures behind them.
type Report struct {
	FloorRatio     float64 `json:"floor_ratio,omitzero"`
	LatencyRatio   float64 `json:"latency_ratio,omitzero"`
	SignsPerSecond float64 `json:"signs_per_second,omitzero"`
	HistoryRatio   float64 `json:"history_ratio,omitzero"`
	StartRatio     float64 `json:"start_ratio,omitzero"`
	RSS            float64 `json:"rss_mb,omitzero"`
	DiskBytes      float64 `json:"disk_bytes_per_operation,omitzero"`
	ReplayRatio    float64 `json:"replay_ratio,omitzero"`

	Setting    Setting      `json:"setting"`
	Throughput Rounds       `json:"calls_per_second,omitzero"`
	Latency    Rounds       `json:"latency_ms,omitzero"`
	Signing    Signing      `json:"signing,omitzero"`
	Load       Load         `json:"load,omitzero"`
	History    []Comparison `json:"history,omitempty"` // slowest first
	Start      Comparison   `json:"start,omitzero"`
	Replay     Pace         `json:"replay,omitzero"`
	Interfaces []Comparison `json:"interfaces,omitempty"`
	Crowded    Crowded      `json:"crowded,omitzero"`
}

// Setting is what the figures depend on.
type Setting struct {
	Operations   int    `json:"operations"`
	ShortHistory int    `json:"short_history"`
	Clients      int    `json:"clients"`
	CPUs         int    `json:"cpus"`
	Platform     string `json:"platform"`
	FileSystem   string `json:"file_system"`
	Profiled     bool   `json:"profiled"`
}

// Rounds are figures of the desk and the floor, taken in turns, and their medians.
type Rounds struct {
	Desk        float64   `json:"desk"`
	Floor       float64   `json:"floor"`
	DeskRounds  []float64 `json:"desk_rounds"`
	FloorRounds []float64 `json:"floor_rounds"`
}

func (r *Rounds) add(desk, floor float64) {
	r.DeskRounds, r.FloorRounds = append(r.DeskRounds, desk), append(r.FloorRounds, floor)
	r.Desk, r.Floor = median(r.DeskRounds), median(r.FloorRounds)
}

// Signing is the signer's rate in each round.
type Signing struct {
	Signatures int       `json:"signatures"`
	Rounds     []float64 `json:"rounds"`
	Rail       string    `json:"rail"`
}

// Pace is how fast all the operations were worked through.
type Pace struct {
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"operations_per_second"`
}

func paceOf(operations int, took time.Duration) Pace {
	return Pace{took.Seconds(), float64(operations) / took.Seconds()}
}

// Load is the making of the long history through MCP, and what it left.
type Load struct {
	Pace
	RSSBytes       uint64 `json:"rss_bytes"`
	CompactedBytes int64  `json:"compacted_bytes,omitzero"`
}

// Comparison is the median time of one kind of call on a small desk and on a large one.
type Comparison struct {
	Kind    string  `json:"kind"`
	Small   float64 `json:"small_ms"`
	Large   float64 `json:"large_ms"`
	Ratio   float64 `json:"ratio"`
	Samples int     `json:"samples"`
}

// Crowded compares a new desk with one that has Size more mandates and as many more open requests.
type Crowded struct {
	Size  int          `json:"size"`
	Calls []Comparison `json:"calls"`
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }
