package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mandate-desk/mandate/domain"
)

const announcementFile = "desk.json"

// announcement tells commands where the desk of a data folder runs.
type announcement struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// Announce lets Connect find a running desk, through a file in its data folder that only its user
// can read. Call retract when the desk stops.
func Announce(dataDir, url, ownerToken string) (retract func(), err error) {
	path := filepath.Join(dataDir, announcementFile)
	draft, err := os.CreateTemp(dataDir, "."+announcementFile+".*")
	if err != nil {
		return nil, fmt.Errorf("announcing the desk: %w", err)
	}
	defer os.Remove(draft.Name())
	if err = errors.Join(json.NewEncoder(draft).Encode(announcement{url, ownerToken}), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return nil, fmt.Errorf("announcing the desk: %w", err)
	}
	// A file that stays behind is harmless: its token ends with the process.
	return func() { _ = os.Remove(path) }, nil
}

// Connect finds the desk that runs on a data folder. It makes no call, so a desk that was killed
// gives DESK_UNAVAILABLE only on the first one.
func Connect(dataDir string) (*Client, error) {
	absent := domain.Errorf(domain.DeskUnavailable, "no desk is running on %s: start one with `mandate serve`, or name another folder with --data", dataDir)
	path := filepath.Join(dataDir, announcementFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, absent
	} else if err != nil {
		return nil, domain.Errorf(domain.DeskUnavailable, "%v: run owner commands as the user who runs the desk", err)
	}
	var found announcement
	if json.Unmarshal(data, &found) != nil || found.URL == "" {
		return nil, domain.Errorf(domain.DeskUnavailable, "%s is damaged: restart `mandate serve`, which writes it anew", path)
	}
	c := New(found.URL, found.Token)
	c.absent = absent
	return c, nil
}
