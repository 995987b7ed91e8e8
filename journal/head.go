package journal

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	headName = "head"
	headSize = 8 + len(Hash{}) + 4 // seq, hash, CRC-32

	// headDelay is how long the head file may lag, and so the least time between two writes of it.
	headDelay = 100 * time.Millisecond
)

var errTornHead = errors.New("the head file fails its checksum")

// headFile keeps the synced head outside the store. Pebble takes damage at the end of its log for an
// interrupted write and drops the records silently; a store that is behind this file gives that away.
type headFile struct {
	fs     vfs.FS
	dir    string
	synced func() Head
	inline bool
	log    *slog.Logger

	due     atomic.Bool
	mu      sync.Mutex
	written Head
	closed  bool
}

func (h *headFile) moved() {
	if h.inline {
		h.update()
	} else if h.due.CompareAndSwap(false, true) {
		time.AfterFunc(headDelay, h.update)
	}
}

// update only logs a failure: the file may lag, and the next commit tries again.
func (h *headFile) update() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.due.Store(false)
	if err := h.catchUp(); err != nil {
		h.log.Warn("cannot write the journal's head file", "error", err)
	}
}

func (h *headFile) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.catchUp()
	h.closed = true
	return err
}

func (h *headFile) catchUp() error {
	head := h.synced()
	if h.closed || head == h.written {
		return nil
	}
	if err := writeHead(h.fs, h.dir, head); err != nil {
		return err
	}
	h.written = head
	return nil
}

func encodeHead(head Head) []byte {
	b := append(binary.BigEndian.AppendUint64(nil, head.Seq), head.Hash[:]...)
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func writeHead(fs vfs.FS, dir string, head Head) error {
	path := fs.PathJoin(dir, headName)
	f, err := fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = f.Write(encodeHead(head))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(fs, dir)
}

func readHead(fs vfs.FS, dir string) (Head, error) {
	f, err := fs.Open(fs.PathJoin(dir, headName))
	if err != nil {
		return Head{}, err
	}
	b, err := io.ReadAll(io.LimitReader(f, int64(headSize)+1))
	if err := errors.Join(err, f.Close()); err != nil {
		return Head{}, err
	}
	if len(b) != headSize || crc32.ChecksumIEEE(b[:headSize-4]) != binary.BigEndian.Uint32(b[headSize-4:]) {
		return Head{}, errTornHead
	}
	return Head{Seq: binary.BigEndian.Uint64(b), Hash: Hash(b[8:])}, nil
}
