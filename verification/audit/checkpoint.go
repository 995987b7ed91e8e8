package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mandate-desk/mandate/domain"
)

// CheckpointKeyFile is where a data folder keeps its CheckpointKey.
const CheckpointKeyFile = "checkpoint.key"

const (
	checkpointLayout   = "mandate/checkpoint/1\ndesk %s\nseq %d\nhash %s\n"
	maxCheckpointBytes = 16 << 10
)

// Checkpoint is a desk's statement of its journal's head. Whoever keeps one can later tell whether
// anything up to that record was rewritten or removed.
type Checkpoint struct {
	Desk domain.Hash `json:"desk"`
	Head domain.Mark `json:"head"`
}

// CheckpointKey signs checkpoints. It has no power over money.
type CheckpointKey struct {
	Secret   string `json:"secret"`
	Verifier string `json:"verifier"`
}

// NewCheckpointKey makes an Ed25519 key in the format of signed notes.
func NewCheckpointKey() (key CheckpointKey, err error) {
	key.Secret, key.Verifier, err = note.GenerateKey(rand.Reader, "mandate")
	return key, err
}

// Sign writes a checkpoint as a signed note.
func (k CheckpointKey) Sign(c Checkpoint) ([]byte, error) {
	signer, err := note.NewSigner(k.Secret)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint key is unreadable: %w", err)
	}
	return note.Sign(&note.Note{Text: fmt.Sprintf(checkpointLayout, c.Desk, c.Head.Seq, c.Head.Hash)}, signer)
}

// ReadCheckpoint checks a signed note against a verifier key. It accepts the line ends, indentation
// and byte order mark that mail and shells add.
func ReadCheckpoint(r io.Reader, verifierKey string) (*Checkpoint, error) {
	verifier, err := note.NewVerifier(strings.TrimSpace(verifierKey))
	if err != nil {
		return nil, domain.Invalidf("the key is not a verifier key, which looks like mandate+1a2b3c4d+A…")
	}
	saved, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxCheckpointBytes+1))
	if err != nil {
		return nil, err
	}
	if len(saved) > maxCheckpointBytes {
		return nil, domain.Errorf(domain.LimitExceeded, "a checkpoint has at most %d KiB, so this file is none", maxCheckpointBytes>>10)
	}
	var text strings.Builder
	for line := range strings.Lines(strings.TrimSpace(string(saved))) {
		text.WriteString(strings.TrimSpace(line) + "\n")
	}
	opened, err := note.Open([]byte(text.String()), note.VerifierList(verifier))
	if _, otherKey := errors.AsType[*note.UnverifiedNoteError](err); otherKey {
		return nil, domain.Errorf(domain.Unauthorized, "the checkpoint was not signed by that key")
	}
	if err != nil {
		return nil, domain.Errorf(domain.Unauthorized, "the checkpoint is altered, or is no signed note: %v", err)
	}
	var (
		c          Checkpoint
		desk, hash string
	)
	_, err = fmt.Sscanf(opened.Text, checkpointLayout, &desk, &c.Head.Seq, &hash)
	if err = errors.Join(err, c.Desk.UnmarshalText([]byte(desk)), c.Head.Hash.UnmarshalText([]byte(hash))); err != nil {
		return nil, domain.Invalidf("the note is signed, but is not a checkpoint that this build can read")
	}
	return &c, nil
}
