package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func badSeq(t *testing.T, err error) uint64 {
	t.Helper()
	bad, ok := errors.AsType[*BadRecordError](err)
	if !ok {
		t.Fatalf("got %v, want a bad record", err)
	}
	return bad.Seq
}

func sampleDump() (lines []string, head Head) {
	for _, data := range []string{`{"a":"<b> é 😀"}`, `{"z":1.50,"a":[1,{"b":"\u003c"}]}`, `null`} {
		r := Record{Seq: head.Seq + 1, Time: 1_700_000_000_120, Type: "noted", Actor: "agent:\"é\"\n", Data: []byte(data), Prev: head.Hash}
		r.Hash = r.Sum()
		lines, head = append(lines, string(r.AppendJSON(nil))), Head{Seq: r.Seq, Hash: r.Hash}
	}
	return lines, head
}

// The expected hash was computed with Python's hashlib from the encoding that Sum documents.
func TestHashAndDumpLineAreStable(t *testing.T) {
	r := Record{Seq: 1, Time: 1_700_000_000_120, Type: "noted", Actor: "owner", Data: []byte(`{"a":"<b>"}`)}
	r.Hash = r.Sum()
	equal(t, string(r.AppendJSON(nil)), `{"seq":1,"time":"2023-11-14T22:13:20.120Z","type":"noted","actor":"owner","data":{"a":"<b>"},`+
		`"prev":"0x`+strings.Repeat("0", 64)+`","hash":"0x098a498dc26443bf23bab84e032b2480cb7f964c9e551c46966e81166f0d3c57"}`)
}

func TestDumpVerifiesHoweverItWasSaved(t *testing.T) {
	lines, want := sampleDump()
	plain := strings.Join(lines, "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Join(lines, "\r\n") + "\r\n")
	check(t, err)
	var indented bytes.Buffer
	for _, line := range lines {
		check(t, json.Indent(&indented, []byte(line+"\n"), "", "  "))
	}
	for name, dump := range map[string]string{
		"plain": plain, "BOM": "\uFEFF" + plain, "UTF-16": utf16, "indented": indented.String(),
		"blank lines": "\n" + strings.Join(lines, "\r\n\r\n") + "\n\n",
	} {
		if head, err := Verify(ReadDump(strings.NewReader(dump))); err != nil || head != want {
			t.Errorf("%s: %v, %v", name, head, err)
		}
	}
}

func TestVerifyNamesTheFirstBadRecordOfADump(t *testing.T) {
	lines, _ := sampleDump()
	edit := func(from, to string) string { return strings.Replace(lines[1], from, to, 1) }
	var relinked Record
	check(t, json.Unmarshal([]byte(lines[1]), &relinked))
	relinked.Prev = Hash{1}
	relinked.Hash = relinked.Sum()
	for _, c := range []struct{ second, reason string }{
		{edit("1.50", "1.5"), "does not match"},
		{edit("agent:", "owner:"), "does not match"},
		{edit(".120Z", ".121Z"), "does not match"},
		{edit(".120Z", ".1201Z"), "whole millisecond"},
		{edit(`"type"`, `"note":1,"type"`), "unknown field"},
		{edit(`"type":"noted",`, ""), "needs all of"},
		{edit(`"hash":"0x`, `"hash":"0xf`), "64 hex digits"},
		{string(relinked.AppendJSON(nil)), "its prev"},
		{lines[2], "record 3 stands in its place"},
		{lines[0], "record 1 stands in its place"},
		{lines[1][:40], "record 2 of the dump: the file ends"},
		{`{"data":"` + strings.Repeat("x", maxDumpedBytes+4096), "longer than the limit"},
	} {
		head, err := Verify(ReadDump(strings.NewReader(lines[0] + "\n" + c.second)))
		if badSeq(t, err) != 2 || head.Seq != 1 || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("got %v, want record 2: %s", err, c.reason)
		}
	}
}

// Whatever ReadDump accepts comes back unchanged from a dump and from the stored form.
func FuzzReadDump(f *testing.F) {
	lines, _ := sampleDump()
	f.Add([]byte(strings.Join(lines, "\r\n")))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, dump []byte) {
		for r, err := range ReadDump(bytes.NewReader(dump)) {
			if err != nil {
				return
			}
			equal(t, collect(t, ReadDump(bytes.NewReader(r.AppendJSON(nil)))), []Record{r})
			stored, err := decodeStored(r.Seq, r.Prev, r.appendStored(nil))
			check(t, err)
			equal(t, stored, r)
		}
	})
}
