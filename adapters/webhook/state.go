package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/mandate-desk/mandate/adapters/config"
	"github.com/mandate-desk/mandate/journal"
)

// state is what a hook keeps over a restart. Backlog and outbox hold at most one entry for each
// kind, however long the receiver is down.
type state struct {
	Cursor     journal.Head              `json:"cursor"` // the last record that was read
	Backlog    map[config.Notice]backlog `json:"backlog"`
	Outbox     []message                 `json:"outbox"`
	NearlyUsed map[string]string         `json:"nearlyUsed"` // limits that were reported, and their agents
	SignerDown bool                      `json:"signerDown"` // this outage was reported
}

// backlog is the news of one kind that is in no message yet.
type backlog struct {
	From  uint64 `json:"from"` // the span of records that it came from
	To    uint64 `json:"to"`
	Count int    `json:"count"`
	First notice `json:"first"`
}

// message waits in the outbox until the receiver has accepted it.
type message struct {
	payload
	ID   string `json:"id"`
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

func (h *hook) load() error {
	text, err := os.ReadFile(h.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.Cursor = h.journal.Synced()
	case err != nil:
		return err
	case json.Unmarshal(text, &h.state) != nil || !h.inJournal(h.Cursor):
		h.log.Warn("the hook's state is damaged, or from before a restore: it goes on from the present record", "file", h.path)
		head := h.journal.Synced()
		h.state = state{Cursor: head, Backlog: map[config.Notice]backlog{config.ApprovalWanted: {From: 1, To: head.Seq}}}
	}
	if h.Backlog == nil {
		h.Backlog = map[config.Notice]backlog{}
	}
	if h.NearlyUsed == nil {
		h.NearlyUsed = map[string]string{}
	}
	maps.DeleteFunc(h.Backlog, func(kind config.Notice, _ backlog) bool { return !h.wants(kind) })
	h.Outbox = slices.DeleteFunc(h.Outbox, func(m message) bool { return !h.wants(m.Type) })
	return h.save()
}

func (h *hook) inJournal(cursor journal.Head) bool {
	for record, err := range h.journal.Records(cursor.Seq, cursor.Seq) {
		return err == nil && record.Hash == cursor.Hash
	}
	return false
}

func (h *hook) save() error {
	text, err := json.Marshal(h.state)
	if err != nil || bytes.Equal(text, h.saved) {
		return err
	}
	if err := atomicwriter.WriteFile(h.path, text, 0o600); err != nil {
		return err
	}
	h.saved = text
	return nil
}

// keep saves what it can. On a full disk the owner is still told, at the risk of a repeat.
func (h *hook) keep() {
	if err := h.save(); err != nil {
		h.log.Warn("the hook's state was not saved, so a restart may repeat notifications", "cause", err)
	}
}
