package projections

import (
	"encoding/binary"

	"github.com/mandate-desk/mandate/domain"
)

func replyKey(at domain.Time) key { return keyOf(rowReply).number(uint64(max(at, 0))) }

func (s *state) OldestReply() domain.Time {
	for row := range s.batch.Ascend(keyOf(rowReply), keyOf(rowReply).end()) {
		return domain.Time(binary.BigEndian.Uint64(row[1:]))
	}
	return 0
}

func (s *state) dropReplies(before domain.Time) {
	for row, kept := range s.batch.Ascend(keyOf(rowReply), replyKey(before)) {
		s.discard(domain.Hash(kept))
		s.batch.DeleteOnce(row)
	}
}
