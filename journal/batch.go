package journal

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// Batch is an atomic change to records, rows and attachments. Its reads see its own writes.
// A storage error is fatal, so no method returns one. A batch that is never committed changes nothing.
type Batch struct {
	j      *Journal
	writes *pebble.Batch // nil until the first write
	head   Head
}

// Begin starts a batch. The caller serialises everything from Begin to Commit.
func (j *Journal) Begin() *Batch { return &Batch{j: j, head: j.applied.Load().head} }

func (b *Batch) reader() pebble.Reader {
	if b.writes == nil {
		return b.j.db
	}
	return b.writes
}

func (b *Batch) writer() *pebble.Batch {
	if b.writes == nil {
		b.writes = b.j.db.NewIndexedBatch()
	}
	return b.writes
}

func (b *Batch) put(key, value []byte) { b.j.must("write", b.writer().Set(key, value, nil)) }

// Append adds a record and returns its seq. Data must be compact JSON, as json.Marshal writes it,
// of at most MaxDataBytes. A record that plainly could not be read back from a dump is fatal.
func (b *Batch) Append(timeMs int64, typ, actor string, data []byte) uint64 {
	if len(data) == 0 || len(data) > MaxDataBytes || bytes.IndexByte(data, '\n') >= 0 || !dumpable(timeMs) {
		b.j.must("append", fmt.Errorf("a %q record needs a time in the years 0 to 9999 and one line of JSON of at most %d bytes", typ, MaxDataBytes))
	}
	r := Record{
		Seq: b.head.Seq + 1, Time: timeMs, Data: data, Prev: b.head.Hash,
		// JSON cannot carry invalid UTF-8, so a dump of it would never verify.
		Type: strings.ToValidUTF8(typ, "\uFFFD"), Actor: strings.ToValidUTF8(actor, "\uFFFD"),
	}
	r.Hash = r.Sum()
	b.j.encoded = r.appendStored(b.j.encoded[:0])
	b.put(recordKey(r.Seq), b.j.encoded)
	b.head = Head{Seq: r.Seq, Hash: r.Hash}
	return r.Seq
}

// Head returns the newest record, counting those appended in this batch.
func (b *Batch) Head() Head { return b.head }

// Record returns one record, which may be of this batch.
func (b *Batch) Record(seq uint64) (Record, bool) {
	if seq == 0 || seq > b.head.Seq {
		return Record{}, false
	}
	r, err := readRecord(b.reader(), seq)
	b.j.must("read", err)
	return r, true
}

// Get returns a row's value, which the caller owns.
func (b *Batch) Get(key []byte) ([]byte, bool) { return b.j.get(b.reader(), rows.key(key)) }

// Set writes a row. It copies key and value.
func (b *Batch) Set(key, value []byte) { b.put(rows.key(key), value) }

// Delete removes a row.
func (b *Batch) Delete(key []byte) { b.j.must("write", b.writer().Delete(rows.key(key), nil)) }

// DeleteOnce removes a row and leaves no lasting tombstone for scans to skip. The row must have been
// Set at most once since it was last removed; otherwise an older value may come back.
func (b *Batch) DeleteOnce(key []byte) {
	b.j.must("write", b.writer().SingleDelete(rows.key(key), nil))
}

// DropRows removes every row, and leaves records and attachments.
func (b *Batch) DropRows() {
	all := rows.bounds(nil, nil)
	b.j.must("write", b.writer().DeleteRange(all.LowerBound, all.UpperBound, nil))
}

// Ascend walks the rows in [lo,hi) as they were when the loop began; nil is unbounded.
// The slices are valid only during their step.
func (b *Batch) Ascend(lo, hi []byte) iter.Seq2[[]byte, []byte] {
	return b.j.scan(b.reader, lo, hi, false)
}

// Descend is Ascend from the highest key down.
func (b *Batch) Descend(lo, hi []byte) iter.Seq2[[]byte, []byte] {
	return b.j.scan(b.reader, lo, hi, true)
}

// Attach stores bytes that are as durable as records but are never hashed or dumped.
func (b *Batch) Attach(key, value []byte) { b.put(attachments.key(key), value) }

// Attachment returns attached bytes, which the caller owns.
func (b *Batch) Attachment(key []byte) ([]byte, bool) {
	return b.j.get(b.reader(), attachments.key(key))
}

// Detach removes an attachment.
func (b *Batch) Detach(key []byte) { b.j.must("write", b.writer().Delete(attachments.key(key), nil)) }
