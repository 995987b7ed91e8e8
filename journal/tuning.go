package journal

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

func (j *Journal) pebbleOptions() *pebble.Options {
	o := &pebble.Options{
		FS:            j.fs,
		Lock:          j.lock,
		Logger:        &j.health,
		EventListener: j.health.listener(),
		DisableWAL:    j.options.Scratch,
		NoSyncOnClose: j.options.Scratch,
		// Before FormatWALSyncChunks, damage anywhere in the newest log passes as a torn tail.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// Memtables are charged to the cache. Their size also bounds the log that a start replays.
		CacheSize:                   24 << 20,
		MemTableSize:                4 << 20,
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       24,
	}
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		o.Levels[i].BlockSize = 16 << 10
	}
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionBalanced })
	// Rows are read one at a time, and pure-Go zstd is slow to start on a block; records are read in runs.
	all := rows.bounds(nil, nil)
	o.Experimental.SpanPolicyFunc = pebble.MakeStaticSpanPolicyFunc(pebble.DefaultComparer.Compare,
		pebble.KeyRange{Start: all.LowerBound, End: all.UpperBound}, pebble.SpanPolicy{PreferFastCompression: true})
	return o
}
