package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mandate-desk/mandate/adapters/ownerkey"
	"github.com/mandate-desk/mandate/domain"
)

// page is text for people. All that is written to it passes through domain.Visible, so nobody's
// words can command the terminal or forge a line.
type page struct{ columns *tabwriter.Writer }

// line writes one line.
func (p *page) line(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// row writes a line whose cells align with those of the rows next to it.
func (p *page) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = domain.Visible(cell)
	}
	fmt.Fprintln(p.columns, strings.TrimRight(strings.Join(shown, "\t"), "\t "))
}

func (p *page) lines(lines []string) {
	for _, line := range lines {
		p.row(line)
	}
}

// fact writes a labelled row, unless there is nothing to say.
func (p *page) fact(label, value string) {
	if value != "" {
		p.row(label, value)
	}
}

// heading starts a table of so many rows, or says what stands in place of an empty one.
func (p *page) heading(rows int, empty string, titles ...string) {
	if rows == 0 {
		titles = []string{empty}
	}
	p.row(titles...)
}

// more says how to go on from a page of a list.
func (p *page) more(cursor string) {
	if cursor != "" {
		p.line("There may be more: add --cursor %s", cursor)
	}
}

// counted writes "1 key" or "2 keys".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// print writes a command's result: as JSON with --json, and otherwise as text says.
func (c *cli) print(result any, text func(*page)) error {
	if c.json {
		return writeJSON(os.Stdout, result)
	}
	return c.say(text)
}

// say writes text that is not a result, and so is left out with --json.
func (c *cli) say(text func(*page)) error {
	if c.json {
		return nil
	}
	return writePage(os.Stdout, text)
}

func writePage(w io.Writer, text func(*page)) error {
	out := bufio.NewWriter(w)
	p := &page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	text(p)
	if err := p.columns.Flush(); err != nil {
		return err
	}
	return out.Flush()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// interactive reports whether someone can be asked.
func (c *cli) interactive() bool { return !c.json && isTerminal(os.Stdin) }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

var errDeclined = domain.Errorf(domain.NotApproved, "you did not confirm, so nothing was changed")

// yesFlag gives a command --yes, which answers confirm.
func (c *cli) yesFlag(command *cobra.Command) {
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask for confirmation")
}

// confirm asks at a terminal, and refuses unless the answer is yes. With --yes or --json, or
// without a terminal, it passes: a command that must not run unasked checks interactive itself.
func (c *cli) confirm(ctx context.Context, question string) error {
	if c.yes || !c.interactive() {
		return nil
	}
	answer, err := readAnswer(ctx, question+" [y/N] ")
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return err
}

// readAnswer prompts for a line at the terminal. The end of input declines.
func readAnswer(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(os.Stderr, domain.Visible(prompt))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // empty only at the end of input
		answers <- answer
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case answer := <-answers:
		if answer == "" {
			return "", errDeclined
		}
		return strings.TrimSpace(answer), nil
	}
}

// passphraseFlag gives a command --passphrase-file.
func (c *cli) passphraseFlag(command *cobra.Command) {
	command.Flags().StringVar(&c.passphraseFile, "passphrase-file", "", "read the key's passphrase from this `file` instead of the terminal")
}

// passphrase is that file, or the terminal.
func (c *cli) passphrase() ownerkey.Passphrase {
	return ownerkey.Passphrase{File: c.passphraseFile, Terminal: c.interactive()}
}

// keyCost is what guessing the passphrase of a new key costs. MANDATE_THROWAWAY_KEYS=1 makes it
// nothing, for demos and tests whose keys never hold money.
var keyCost = func() ownerkey.Scrypt {
	if os.Getenv("MANDATE_THROWAWAY_KEYS") == "1" {
		return ownerkey.Weak
	}
	return ownerkey.Standard
}()
