package ownerkey

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mandate-desk/mandate/domain"
)

var errEmptyPassphrase = domain.Invalidf("the passphrase is empty")

// Passphrase says where a passphrase comes from: File if it is set, else the terminal.
type Passphrase struct {
	File string
	// Terminal reports that standard input is a terminal at which someone may be asked.
	Terminal bool
}

// Read gets the passphrase of a key. what names the key in the prompt, such as "the owner key".
// A file's byte order mark and its one last line ending are not part of the passphrase.
func (p Passphrase) Read(ctx context.Context, what string) (string, error) {
	if p.File == "" {
		return p.ask(ctx, what, "Passphrase for "+what+": ")
	}
	data, err := readText("passphrase file", p.File)
	if err != nil {
		return "", err
	}
	passphrase, ended := strings.CutSuffix(string(data), "\n")
	if ended {
		passphrase = strings.TrimSuffix(passphrase, "\r")
	}
	if passphrase == "" {
		return "", domain.Invalidf("the passphrase file %s is empty", p.File)
	}
	return passphrase, nil
}

// Choose is Read for a key that is about to be made: at a terminal it asks twice.
func (p Passphrase) Choose(ctx context.Context, what string) (string, error) {
	if p.File != "" {
		return p.Read(ctx, what)
	}
	first, err := p.ask(ctx, what, "Choose a passphrase for "+what+": ")
	if err != nil {
		return "", err
	}
	second, err := p.ask(ctx, what, "Type it again: ")
	if err == nil && first != second {
		return "", domain.Invalidf("the two passphrases differ")
	}
	return second, err
}

func (p Passphrase) ask(ctx context.Context, what, prompt string) (string, error) {
	if !p.Terminal {
		return "", domain.Invalidf("%s needs a passphrase, and nothing prompts with --json or without a terminal: give --passphrase-file", what)
	}
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", fmt.Errorf("reading the passphrase: %w", err)
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case <-ctx.Done():
		_ = term.Restore(terminal, state) // or the interrupt leaves the terminal without echo
		return "", ctx.Err()
	case err = <-done:
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the passphrase: %w", err)
	case len(typed) == 0:
		return "", errEmptyPassphrase
	}
	return string(typed), nil
}

func withoutMark(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
