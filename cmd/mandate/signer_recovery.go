package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mandate-desk/mandate/adapters/signer"
	"github.com/mandate-desk/mandate/domain"
)

func (s *signerCLI) exportCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:     "export --out FILE",
		Short:   "Back up the spending key as a standard keystore",
		Long:    "Write the spending key to a keystore file that any Ethereum wallet opens with the signer's passphrase.\nNeither desk nor signer has to run.",
		Example: "  mandate signer export --out /media/usb/key.json",
		RunE: s.located(func(ctx context.Context, _ []string) error {
			if out == "" {
				return usagef("give --out FILE")
			}
			unlocked, err := s.unlock(ctx)
			if err != nil {
				return err
			}
			if err := unlocked.Export(out); err != nil {
				return err
			}
			result := struct {
				Address domain.Address `json:"address"`
				File    string         `json:"file"`
			}{unlocked.Address(), out}
			return s.print(result, func(p *page) {
				p.line("Wrote the key of %s to %s.", result.Address, out)
				p.line("Keep it off this machine, and apart from its passphrase: together they spend without limits.")
			})
		}),
	}
	command.Flags().StringVar(&out, "out", "", "the keystore `file` to create")
	return command
}

type signerFolder struct {
	Dir string `json:"dir"`
}

func (s *signerCLI) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "backup DIR",
		Short:   "Copy the signer's folder, running or not",
		Args:    arguments(1, 1),
		Example: "  mandate signer backup /mnt/backups/signer-2027-03-01",
		RunE: s.located(func(ctx context.Context, args []string) error {
			client := signer.NewClient(s.dir, s.socket)
			defer client.Disconnect()
			if err := client.Backup(ctx, args[0]); err != nil {
				return err
			}
			return s.print(signerFolder{args[0]}, func(p *page) {
				p.line("Copied the signer's journal, settings and encrypted key to %s.", args[0])
			})
		}),
	}
}

func (s *signerCLI) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "restore DIR",
		Short:   "Make the signer's folder from a backup, which ends every mandate",
		Args:    arguments(1, 1),
		Example: "  mandate signer restore /mnt/backups/signer-2027-03-01",
		RunE: s.located(func(_ context.Context, args []string) error {
			if err := signer.Restore(args[0], s.dir); err != nil {
				return err
			}
			return s.print(signerFolder{s.dir}, func(p *page) {
				p.line("Restored %s. Starting the signer ends every mandate; grant them again afterwards.", s.dir)
			})
		}),
	}
}

func (s *signerCLI) resetOwnerCommand() *cobra.Command {
	var written string
	command := &cobra.Command{
		Use:     "reset-owner --owner ADDRESS",
		Short:   "Replace lost owner keys, which ends every mandate",
		Long:    "Replace every owner key and passkey with one new key. It takes the signer's passphrase, and the\nsigner must be stopped. Every mandate and every unsigned plan ends.",
		Example: "  mandate signer reset-owner --owner 0x…",
		RunE: s.located(func(ctx context.Context, _ []string) error {
			if written == "" {
				return usagef("give --owner ADDRESS")
			}
			owner, err := domain.ParseAddress(written)
			if err != nil {
				return err
			}
			if err := s.confirm(ctx, "Make "+owner.String()+" the only owner key, and end every mandate?"); err != nil {
				return err
			}
			unlocked, err := s.unlock(ctx)
			if err != nil {
				return err
			}
			if err := unlocked.ResetOwner(owner); err != nil {
				return err
			}
			result := struct {
				Owner domain.Address `json:"owner"`
			}{owner}
			return s.print(result, func(p *page) {
				p.line("%s is now the only owner key. Start the signer, then grant mandates again.", owner)
			})
		}),
	}
	command.Flags().StringVar(&written, "owner", "", "the `address` of the new owner key")
	s.yesFlag(command)
	return command
}
