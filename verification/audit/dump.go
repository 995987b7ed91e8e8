package audit

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/journal"
)

// Search asks for records, as a person writes it. Empty members match everything.
type Search struct {
	From, To  string   // inclusive: a seq, or a time, a date or a duration before now
	Types     []string // each a type, or the part before its dot
	Agent     string
	Operation string // AGENT/OPERATION_ID
}

// Filter is a Search that has been read.
type Filter struct {
	FromSeq, ToSeq   uint64
	FromTime, ToTime domain.Time
	Types            []string
	Agent            string
	Operation        domain.OperationKey
}

// Read checks a search. Times without a zone are UTC, as in a dump.
func (s Search) Read(now domain.Time) (f Filter, err error) {
	if f.FromSeq, f.FromTime, err = readBound(s.From, now, false); err != nil {
		return f, fmt.Errorf("from: %w", err)
	}
	if f.ToSeq, f.ToTime, err = readBound(s.To, now, true); err != nil {
		return f, fmt.Errorf("to: %w", err)
	}
	if f.ToSeq != 0 && f.ToSeq < f.FromSeq || f.ToTime != 0 && f.ToTime < f.FromTime {
		return f, domain.Invalidf("from (%s) is after to (%s)", domain.Quote(s.From), domain.Quote(s.To))
	}
	if f.Types, err = readTypes(s.Types); err != nil {
		return f, err
	}
	if strings.TrimSpace(s.Operation) != "" {
		if f.Operation, err = domain.ParseOperationKey(s.Operation); err != nil {
			return f, err
		}
	}
	f.Agent = strings.ToLower(strings.TrimSpace(s.Agent))
	return f, nil
}

// Search writes the filter so that reading it later gives the same one.
func (f Filter) Search() Search {
	bound := func(seq uint64, at domain.Time) string {
		if seq != 0 {
			return strconv.FormatUint(seq, 10)
		}
		text, _ := at.MarshalText() // it cannot fail
		return string(text)
	}
	return Search{From: bound(f.FromSeq, f.FromTime), To: bound(f.ToSeq, f.ToTime), Types: f.Types, Agent: f.Agent, Operation: string(f.Operation)}
}

func readBound(text string, now domain.Time, end bool) (uint64, domain.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, 0, nil
	}
	if seq, err := strconv.ParseUint(text, 10, 63); err == nil {
		if seq == 0 && end {
			return 0, 0, domain.Invalidf("records are counted from 1")
		}
		return seq, 0, nil
	}
	parse := domain.ParseSince
	if end && strings.ContainsAny(text, "-/") {
		parse = domain.ParseDeadline // a bare date takes in the whole day
	}
	at, err := parse(text, now, time.UTC)
	if err != nil {
		return 0, 0, fmt.Errorf("%w; or give a record's seq", err)
	}
	return 0, at, nil
}

func readTypes(written []string) (types []string, err error) {
	known := domain.EventTypes()
	for _, text := range strings.FieldsFunc(strings.ToLower(strings.Join(written, ",")), func(r rune) bool { return r == ',' || r == ' ' }) {
		name, before := strings.TrimRight(text, ".*"), len(types)
		for _, candidate := range known {
			if candidate == name || strings.HasPrefix(candidate, name+".") {
				types = append(types, candidate)
			}
		}
		if len(types) == before {
			return nil, domain.Invalidf("no event type is %s or starts with it; the types are %s", domain.Quote(text), strings.Join(known, ", "))
		}
	}
	return types, nil
}

// matcher tests records without decoding them. In the canonical encoding a quote inside text is
// escaped, so no memo can pass for a member.
func (f Filter) matcher() func(*journal.Record) bool {
	operation := []byte(`{"operation":"` + f.Operation + `"`)
	agentsOperation, agent := []byte(`{"operation":"`+f.Agent+`/`), []byte(`"agent":"`+f.Agent+`"`)
	return func(r *journal.Record) bool {
		at := domain.Time(r.Time)
		return (f.FromTime == 0 || at >= f.FromTime) && (f.ToTime == 0 || at <= f.ToTime) &&
			(len(f.Types) == 0 || slices.Contains(f.Types, r.Type)) &&
			(f.Operation == "" || bytes.HasPrefix(r.Data, operation)) &&
			(f.Agent == "" || r.Actor == f.Agent || bytes.HasPrefix(r.Data, agentsOperation) || bytes.Contains(r.Data, agent))
	}
}

// Dump yields the lines that a filter selects, a stretch of the journal at a time.
type Dump struct {
	journal *journal.Journal
	filter  Filter
	listed  []uint64 // an operation's own records, which stand in for a scan up to scanned
	scanned uint64
}

// NewDump selects from a journal, after a seq that has been dealt with. books is called only if the
// filter names an operation or an agent. A follower may wait for one that does not exist yet.
func NewDump(j *journal.Journal, books func() (desk.Books, error), filter Filter, after uint64, follow bool) (*Dump, error) {
	d := &Dump{journal: j, filter: filter, scanned: max(after, max(filter.FromSeq, 1)-1)}
	if filter.Operation == "" && filter.Agent == "" {
		return d, nil
	}
	b, err := books()
	if err != nil {
		return nil, err
	}
	return d, b.Update(domain.Owner, func(t *desk.Txn) error {
		if filter.Agent != "" && !follow && !t.Knows(filter.Agent) {
			return domain.Errorf(domain.NotFound, "this journal has never had an agent named %s", domain.Quote(filter.Agent))
		}
		if filter.Operation == "" {
			return nil
		}
		op := t.Operation(filter.Operation)
		if op == nil && !follow {
			return domain.Errorf(domain.NotFound, "%s has no operation %s", domain.Quote(filter.Operation.Requester()), domain.Quote(filter.Operation.ID()))
		}
		if op != nil {
			d.listed = slices.DeleteFunc(slices.Clone(op.Records), func(seq uint64) bool { return seq <= d.scanned || d.beyond(seq) })
		}
		d.scanned = max(d.scanned, t.Head().Seq)
		return nil
	})
}

func (d *Dump) beyond(seq uint64) bool { return d.filter.ToSeq != 0 && seq > d.filter.ToSeq }

// CatchUp passes each selected line up to the synced head to emit, with its line feed. The line is valid only during the call.
func (d *Dump) CatchUp(ctx context.Context, emit func(line []byte) error) error {
	var line []byte
	matches := d.filter.matcher()
	pass := func(from, to uint64) error {
		for record, err := range d.journal.Records(from, to) {
			if err == nil {
				err = ctx.Err()
			}
			if err == nil && matches(&record) {
				line = append(record.AppendJSON(line[:0]), '\n')
				err = emit(line)
			}
			if err != nil {
				return err
			}
			d.scanned = max(d.scanned, record.Seq)
		}
		return nil
	}
	for ; len(d.listed) > 0; d.listed = d.listed[1:] {
		if err := pass(d.listed[0], d.listed[0]); err != nil {
			return err
		}
	}
	return pass(d.scanned+1, d.filter.ToSeq)
}

// Wait blocks until there is more to catch up with.
func (d *Dump) Wait(ctx context.Context) error { return d.journal.WaitBeyond(ctx, d.scanned) }

// Position is the seq after which another Dump would go on where this one stands.
func (d *Dump) Position() uint64 {
	if len(d.listed) > 0 {
		return d.listed[0] - 1
	}
	return d.scanned
}

// Done reports whether no later record could be selected.
func (d *Dump) Done() bool { return d.beyond(d.Position() + 1) }
