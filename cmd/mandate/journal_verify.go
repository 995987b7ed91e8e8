package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/httpapi/client"
	"github.com/mandate-desk/mandate/journal"
	"github.com/mandate-desk/mandate/verification/audit"
)

// verdict is an audit's report as scripts see it.
type verdict struct {
	OK        bool   `json:"ok"`
	BadRecord uint64 `json:"badRecord,omitzero"`
	Reason    string `json:"reason,omitempty"`
	audit.Report
}

func (c *cli) verifyCommand() *cobra.Command {
	var (
		options               audit.Options
		file, checkpoint, key string
		owners                []string
	)
	command := &cobra.Command{
		Use: "verify", Short: "Check the hash chain, decide every request again and check the owner's signatures",
		Example: "  mandate journal verify\n  mandate journal verify --file journal.jsonl --owner 0x… --checkpoint march.note --key mandate+…",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("unexpected argument %s: a dump is named with --file", domain.Quote(args[0]))
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) (err error) {
			for _, name := range []string{"file", "checkpoint"} {
				if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
					return usagef("--%s is empty", name)
				}
			}
			for _, text := range owners {
				owner, err := domain.ParseAddress(text)
				if err != nil {
					return usagef("--owner: %v", err)
				}
				options.Owners = append(options.Owners, owner)
			}
			if checkpoint != "" {
				if options.Checkpoint, err = readCheckpoint(checkpoint, key); err != nil {
					return err
				}
			}
			report, err := c.verifyJournal(command.Context(), file, options)
			result := verdict{OK: err == nil, Report: report}
			if bad, isBad := errors.AsType[*journal.BadRecordError](err); isBad {
				result.BadRecord, result.Reason = bad.Seq, bad.Reason
			} else if err != nil {
				return err
			}
			return errors.Join(err, c.print(result, func(p *page) { showVerdict(p, result, options) }))
		},
	}
	flags := command.Flags()
	flags.StringVar(&file, "file", "", "verify this `dump` (- for standard input) and use no data folder")
	flags.StringArrayVar(&owners, "owner", nil, "accept only owner keys that stem from this `address`; may be repeated")
	flags.StringVar(&checkpoint, "checkpoint", "", "require the history that the checkpoint in this `file` signed")
	flags.StringVar(&key, "key", "", "the verifier `key` that was printed with the checkpoint")
	signerJournalFlag(command, &options.Signer)
	command.MarkFlagsRequiredTogether("checkpoint", "key")
	command.MarkFlagsMutuallyExclusive("checkpoint", "signer")
	return command
}

func readCheckpoint(path, key string) (*audit.Checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return audit.ReadCheckpoint(file, key)
}

func (c *cli) verifyJournal(ctx context.Context, path string, options audit.Options) (report audit.Report, err error) {
	if path == "" {
		err = c.withJournal(ctx, options.Signer, func(source journalSource) error {
			return source.records(ctx, func(records audit.Records) error {
				report, err = audit.Verify(ctx, records, options)
				return err
			})
		})
		return report, err
	}
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return report, err
		}
		defer file.Close()
	}
	return audit.Verify(ctx, journal.ReadDump(file), options)
}

// records gives work every record. A desk that stops sending is reported as that, not as a bad record.
func (s journalSource) records(ctx context.Context, work func(audit.Records) error) error {
	if s.api == nil {
		return work(s.store.Records(1, 0))
	}
	r, w := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := s.api.DumpJournal(ctx, client.JournalQuery{}, w)
		w.CloseWithError(err)
		sent <- err
	}()
	err := work(journal.ReadDump(r))
	r.Close()
	if sendErr := <-sent; !errors.Is(sendErr, io.ErrClosedPipe) {
		return cmp.Or(sendErr, err)
	}
	return err
}

func showVerdict(p *page, v verdict, options audit.Options) {
	if !v.OK {
		if v.Head.Seq > 0 {
			p.line("Records 1 to %d passed.", v.Head.Seq)
		}
		return
	}
	p.line("All %d records hold. The last has hash %s.", v.Head.Seq, v.Head.Hash)
	p.line("")
	for _, count := range []struct {
		what string
		n    int
	}{
		{"Requests decided again", v.Requests}, {"  denied", v.Denials}, {"  approved by rule", v.RuleApprovals}, {"  approved by the owner", v.OwnerApprovals},
		{"Starts checked against the rules", v.Starts}, {"Steps prepared", v.Prepared}, {"Attempts signed", v.Attempts},
		{"Mined transactions checked again", v.Postchecks}, {"Simulated steps", v.SimulatedSteps},
		{"Grants and other changes of authority", v.Changes}, {"Owner signatures that hold", v.Authorizations},
	} {
		p.row(count.what, strconv.Itoa(count.n))
	}
	p.line("")
	if v.Copied > 0 || v.Adopted > 0 {
		p.line("Not decided in this journal: %d plans and %d attempts that were copied from the other. Verify that one too.", v.Copied, v.Adopted)
	}
	if v.ClockSetBack > 0 {
		p.line("The clock went back by over a minute %d times. Each decision was checked at the time that it records.", v.ClockSetBack)
	}
	showOwnerKeys(p, v.OwnerKeys, len(options.Owners) > 0)
	if checkpoint := options.Checkpoint; checkpoint != nil {
		p.line("The checkpoint holds: nothing up to record %d has changed since it was signed.", checkpoint.Head.Seq)
	} else {
		p.line("Only a checkpoint can show that no records were rewritten or cut off: see `mandate journal checkpoint`.")
	}
}

func showOwnerKeys(p *page, sets []audit.KeySet, pinned bool) {
	for i, set := range sets {
		how := "REPLACED on the signer's word, without a signature"
		if set.Signed {
			how = "signed by the keys before"
		} else if i == 0 {
			how = "on the signer's word"
		}
		p.line("Owner keys from record %d (%s), quorum %d, %s:", set.Seq, set.Time, set.Quorum, how)
		for _, key := range set.Keys {
			p.line("  %s  %s %s", key.Fingerprint, key.Kind, domain.Quote(key.Name))
		}
	}
	switch {
	case len(sets) == 0:
		p.line("There are no owner keys: all of this was simulated money, for which a session is enough.")
	case pinned:
		p.line("Every owner key is one that you named, or was signed for by such a key.")
	default:
		p.line("The signatures prove something only if these keys are the owner's: compare them, or pin them with --owner.")
	}
}
