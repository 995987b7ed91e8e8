package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/driver"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

const (
	dumpChunkBytes = 1 << 20
	// readerPatience is how long a reader may keep a stopped desk's journal locked by not reading.
	readerPatience = 250 * time.Millisecond
	deskPoll       = 250 * time.Millisecond
)

func (c *cli) dumpCommand() *cobra.Command {
	var (
		search         audit.Search
		follow, signer bool
	)
	command := &cobra.Command{
		Use: "dump", Short: "Print records as JSON Lines",
		Long: "Print the journal's records, one JSON object a line, whether or not the desk is running.\nOnly a dump without filters can be verified.",
		Example: "  mandate journal dump > journal.jsonl\n  mandate journal dump --operation buyer/invoice-17\n" +
			"  mandate journal dump --type operation.denied --from 7d\n  mandate journal dump --from 1s --follow",
		RunE: func(command *cobra.Command, _ []string) error {
			filter, err := search.Read(driver.Now())
			if err != nil {
				return usageError{err}
			}
			if follow && signer {
				return usagef("--follow needs a running desk, and --signer a stopped signer")
			}
			return c.dump(command.Context(), filter, signer, follow, os.Stdout)
		},
	}
	flags := command.Flags()
	flags.StringVar(&search.From, "from", "", "the first record: a `seq or time`, such as 120, 2027-03-01 (UTC) or 24h (ago)")
	flags.StringVar(&search.To, "to", "", "the last record, as a `seq or time`")
	flags.StringArrayVar(&search.Types, "type", nil, "only this `type`, such as step.signed, or all of a kind, such as step; may be repeated")
	flags.StringVar(&search.Agent, "agent", "", "only records by or about the agent of this `name`")
	flags.StringVar(&search.Operation, "operation", "", "only the records of `AGENT/OPERATION_ID`")
	flags.BoolVarP(&follow, "follow", "f", false, "go on with new records until interrupted")
	signerJournalFlag(command, &signer)
	return command
}

// dump reads in legs. Between them it holds no lock, and a desk that has started meanwhile serves the rest.
func (c *cli) dump(ctx context.Context, filter audit.Filter, signer, follow bool, w io.Writer) error {
	for after := uint64(0); ; {
		source, err := c.reachJournal(ctx, signer)
		if err != nil {
			return err
		}
		if source.api != nil {
			defer source.api.Close()
			search := filter.Search()
			return source.api.DumpJournal(ctx, client.JournalQuery{
				From: search.From, To: search.To, After: after, Types: search.Types, Agent: search.Agent, Operation: search.Operation, Follow: follow,
			}, w)
		}
		dump, err := audit.NewDump(source.store, func() (desk.Books, error) { return audit.OpenBooks(source.store) }, filter, after, follow)
		if err != nil {
			return errors.Join(err, source.close())
		}
		caughtUp, err := dumpLeg(ctx, dump, source.store, w)
		if err != nil || caughtUp && (!follow || dump.Done()) {
			return err
		}
		if after = dump.Position(); caughtUp {
			if err := c.awaitDesk(ctx); err != nil {
				return err
			}
		}
	}
}

var errLegOver = errors.New("the reader is slow")

// dumpLeg writes until it has caught up or the reader stalls. It closes the journal, at the latest when the reader stalls.
func dumpLeg(ctx context.Context, dump *audit.Dump, store *journal.Journal, w io.Writer) (caughtUp bool, err error) {
	var chunk []byte
	written := make(chan error, 1)
	write := func() {
		_, err := w.Write(chunk)
		written <- err
	}
	err = dump.CatchUp(ctx, func(line []byte) error {
		if len(chunk) >= dumpChunkBytes {
			go write()
			select {
			case err := <-written:
				if chunk = chunk[:0]; err != nil {
					return err
				}
			case <-time.After(readerPatience):
				return errLegOver
			}
		}
		chunk = append(chunk, line...)
		return nil
	})
	stalled := errors.Is(err, errLegOver)
	if stalled {
		err = nil
	} else {
		go write()
	}
	err = errors.Join(err, store.Close())
	select {
	case writeErr := <-written:
		return !stalled, errors.Join(err, writeErr)
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// awaitDesk does not look at the journal, since that could keep the desk from starting.
func (c *cli) awaitDesk(ctx context.Context) error {
	for {
		if api := c.runningDesk(ctx); api != nil {
			api.Close()
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(deskPoll):
		}
	}
}
