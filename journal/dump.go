package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	timeLayout = "2006-01-02T15:04:05.000Z"

	// maxDumpedBytes bounds one record of a dump, with room for indentation.
	maxDumpedBytes = 4 * MaxDataBytes
)

// AppendJSON appends the record's dump line, without a newline. Data is copied verbatim.
func (r Record) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendUint(append(dst, `{"seq":`...), r.Seq, 10)
	dst = time.UnixMilli(r.Time).UTC().AppendFormat(append(dst, `,"time":"`...), timeLayout)
	dst = appendQuoted(append(dst, `","type":`...), r.Type)
	dst = appendQuoted(append(dst, `,"actor":`...), r.Actor)
	dst = append(append(dst, `,"data":`...), r.Data...)
	dst = r.Prev.appendHex(append(dst, `,"prev":"`...))
	dst = r.Hash.appendHex(append(dst, `","hash":"`...))
	return append(dst, `"}`...)
}

func appendQuoted(dst []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return append(dst, quoted...)
}

// MarshalJSON returns the dump line. json.Marshal goes on to escape any bare <, > or & in Data,
// which changes its hash; data that json.Marshal produced has none.
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// UnmarshalJSON reads a dump line, indented or not. It does not check the hash.
func (r *Record) UnmarshalJSON(text []byte) error {
	record, err := decodeDumped(json.NewDecoder(bytes.NewReader(text)))
	if err == nil {
		*r = record
	}
	return err
}

func decodeDumped(dec *json.Decoder) (Record, error) {
	var line struct {
		Seq   *uint64         `json:"seq"`
		Time  *time.Time      `json:"time"`
		Type  *string         `json:"type"`
		Actor *string         `json:"actor"`
		Data  json.RawMessage `json:"data"`
		Prev  *Hash           `json:"prev"`
		Hash  *Hash           `json:"hash"`
	}
	// The hash would not cover an extra field, or a fraction of a millisecond.
	dec.DisallowUnknownFields()
	if err := dec.Decode(&line); err != nil {
		return Record{}, err
	}
	if line.Seq == nil || line.Time == nil || line.Type == nil || line.Actor == nil ||
		line.Data == nil || line.Prev == nil || line.Hash == nil {
		return Record{}, errors.New("it needs all of seq, time, type, actor, data, prev and hash")
	}
	if line.Time.Nanosecond()%int(time.Millisecond) != 0 || !dumpable(line.Time.UnixMilli()) {
		return Record{}, errors.New("its time is not a whole millisecond in the years 0 to 9999")
	}
	var data bytes.Buffer
	if err := json.Compact(&data, line.Data); err != nil {
		return Record{}, err
	}
	return Record{
		Seq: *line.Seq, Time: line.Time.UnixMilli(), Type: *line.Type, Actor: *line.Actor,
		Data: data.Bytes(), Prev: *line.Prev, Hash: *line.Hash,
	}, nil
}

// dumpable reports whether RFC 3339 can express the time.
func dumpable(timeMs int64) bool {
	year := time.UnixMilli(timeMs).UTC().Year()
	return year >= 0 && year <= 9999
}

// ReadDump streams the records of a dump, and stops at the first error. It accepts CRLF, blank lines,
// indentation, and UTF-8 or UTF-16 with a byte order mark. Use Verify to check the chain.
func ReadDump(r io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		text := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
		dec := json.NewDecoder(text)
		for n := 1; ; n++ {
			text.N = maxDumpedBytes
			record, err := decodeDumped(dec)
			switch {
			case err == nil:
				if !yield(record, nil) {
					return
				}
				continue
			case text.N == 0:
				err = fmt.Errorf("it is longer than the limit of %d MiB", maxDumpedBytes>>20)
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, io.ErrUnexpectedEOF):
				err = errors.New("the file ends in the middle of it")
			}
			yield(Record{}, fmt.Errorf("cannot read record %d of the dump: %w", n, err))
			return
		}
	}
}
