package signer

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/mandate-desk/mandate/domain"
)

// What a signer's folder holds.
const (
	cardFile     = "card.json" // public, and never read by the signer itself
	backedUpFile = "backed-up" // present once the key exists elsewhere
	socketFile   = "signer.sock"
)

// folder is the path of a signer's folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) socket(chosen string) string { return cmp.Or(chosen, f.path(socketFile)) }

func (f folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f folder) card() (authority domain.Authority, err error) {
	text, err := os.ReadFile(f.path(cardFile))
	if err == nil {
		err = json.Unmarshal(text, &authority)
	}
	return authority, err
}
