package httpapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/verification/audit"
)

type journalQuery struct {
	From      string   `query:"from" doc:"A seq, a time, a date, or a duration before now; inclusive"`
	To        string   `query:"to" doc:"Likewise"`
	After     uint64   `query:"after" doc:"Resumes a dump: leaves out the records up to this seq"`
	Types     []string `query:"type" doc:"Event types, or the part before their dot"`
	Agent     string   `query:"agent"`
	Operation string   `query:"operation" doc:"AGENT/OPERATION_ID"`
	Follow    bool     `query:"follow" doc:"Go on with new records as they are synced"`
}

func journalRoutes(a *api) {
	stream(a, "GET /journal", "dumpJournal", "The journal's records, one a line", "application/jsonl", a.dumpJournal)
	route(a, "POST /journal/copies", "copyJournal", "Copy the journal into a new folder on the desk's machine",
		func(_ context.Context, in *body[client.JournalCopy]) (client.JournalCopy, error) {
			if !filepath.IsAbs(in.Body.Dir) {
				return in.Body, domain.Invalidf("dir must be an absolute path")
			}
			if err := a.Journal.Checkpoint(in.Body.Dir); err != nil {
				return in.Body, domain.Errorf(domain.WrongState, "%v", err)
			}
			return in.Body, nil
		})
	route(a, "GET /operations/{agent}/{id}/explanation", "explainOperation", "Why an operation was allowed or denied, with the figures at that moment",
		onOperation(func(_ context.Context, key domain.OperationKey, _ *OperationPath) (desk.Explanation, error) {
			return a.Desk.Explain(key)
		}))
}

func (a *api) dumpJournal(ctx context.Context, in *journalQuery, w io.Writer) error {
	filter, err := audit.Search{From: in.From, To: in.To, Types: in.Types, Agent: in.Agent, Operation: in.Operation}.Read(a.Desk.Clock())
	if err != nil {
		return err
	}
	dump, err := audit.NewDump(a.Journal, func() (desk.Books, error) { return a.Desk.Books, nil }, filter, in.After, in.Follow)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	for {
		err := dump.CatchUp(ctx, func(line []byte) error {
			_, err := out.Write(line)
			return err
		})
		// What precedes a bad record still goes out, so that a client that resumes is told of it.
		if err = errors.Join(err, out.Flush()); err != nil || !in.Follow || dump.Done() {
			return err
		}
		if err := dump.Wait(ctx); err != nil {
			return err
		}
	}
}
