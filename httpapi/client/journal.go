package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
)

// JournalQuery selects records. The zero query selects them all.
type JournalQuery struct {
	From, To  string // inclusive: a seq, a time, a date, or a duration before now
	After     uint64 // resumes a dump after this seq
	Types     []string
	Agent     string
	Operation string
	Follow    bool
}

// JournalCopy names a folder on the desk's machine, which must be new or empty.
type JournalCopy struct {
	Dir string `json:"dir" doc:"An absolute path. The copy holds signed bytes, so only the desk's user can read it"`
}

// DumpJournal writes the selected records to w as JSON Lines, and only whole lines. A nil error
// means that the dump is complete.
func (c *Client) DumpJournal(ctx context.Context, query JournalQuery, w io.Writer) error {
	// A stream that breaks cannot say why, so it is asked for again from where it broke.
	for resumed := false; ; resumed = true {
		stream, err := c.Stream(ctx, WithQuery("/journal", "from", query.From, "to", query.To, "after", strconv.FormatUint(query.After, 10),
			"type", strings.Join(query.Types, ","), "agent", query.Agent, "operation", query.Operation, "follow", strconv.FormatBool(query.Follow)))
		if err != nil && resumed {
			return fmt.Errorf("the dump was cut short after record %d: %w", query.After, err)
		} else if err != nil {
			return err
		}
		before := query.After
		readErr, writeErr := copyLines(w, stream, &query.After)
		switch stream.Close(); {
		case writeErr != nil || errors.Is(readErr, io.EOF):
			return writeErr
		case ctx.Err() != nil:
			return ctx.Err()
		case query.After == before:
			return domain.Errorf(domain.DeskUnavailable, "the dump was cut short after record %d (%v)", query.After, readErr)
		}
	}
}

// copyLines passes on whole lines as they arrive, and keeps the seq of the last.
func copyLines(w io.Writer, r io.Reader, seq *uint64) (readErr, writeErr error) {
	in := bufio.NewReaderSize(r, 64<<10)
	for {
		lines, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(lines) > 0 {
			return io.ErrUnexpectedEOF, nil
		} else if err != nil {
			return err, nil
		}
		arrived, _ := in.Peek(in.Buffered())
		whole := arrived[:bytes.LastIndexByte(arrived, '\n')+1]
		lines = append(lines, whole...)
		_, _ = in.Discard(len(whole)) // they are buffered
		last := lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:]
		if _, err := fmt.Sscanf(string(last[:min(len(last), 32)]), `{"seq":%d`, seq); err != nil {
			return nil, domain.Errorf(domain.DeskUnavailable, "what the desk sent is no dump")
		}
		if _, err := w.Write(lines); err != nil {
			return nil, err
		}
	}
}

// CopyJournal has the desk copy its journal, as it stands, into a folder on its machine. It takes as long as the copy does.
func (c *Client) CopyJournal(ctx context.Context, dir string) error {
	reply, err := c.send(ctx, http.MethodPost, "/journal/copies", JournalCopy{Dir: dir})
	if err != nil {
		return err
	}
	return reply.Close()
}

// Explain says why an operation was allowed or denied, and what followed.
func (c *Client) Explain(ctx context.Context, key domain.OperationKey) (desk.Explanation, error) {
	return Call[desk.Explanation](ctx, c, http.MethodGet, OperationPath(key)+"/explanation", nil)
}
