package projections

import (
	"encoding/binary"
	"fmt"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/journal"
)

// These read a snapshot, so that an export takes no lock and sees one moment.

// RecordAt reads one record.
func RecordAt(view *journal.Snapshot, seq uint64) (journal.Record, error) {
	for record, err := range view.Records(seq, seq) {
		return record, err
	}
	return journal.Record{}, fmt.Errorf("the journal has no record %d", seq)
}

// OperationSeq finds the record of an operation's request.
func OperationSeq(view *journal.Snapshot, id domain.OperationKey) (uint64, bool) {
	row, found := view.Get(keyOf(rowOperationKey).bytes([]byte(id)))
	seq, _ := binary.Uvarint(row)
	return seq, found
}

// OperationAt reads the operation that was requested in a record.
func OperationAt(view *journal.Snapshot, seq uint64) (*domain.Operation, error) {
	record, err := RecordAt(view, seq)
	if err != nil {
		return nil, err
	}
	entry, err := Decode(record)
	if err != nil {
		return nil, err
	}
	request, isRequest := entry.Event.(*domain.OperationRequested)
	row, found := view.Get(keyOf(rowOperation).number(seq))
	if !isRequest || !found {
		return nil, fmt.Errorf("record %d is no request", seq)
	}
	op := decode[domain.Operation](row)
	op.Attach(request)
	return op, nil
}

func grantKey(mandate string, version int) key {
	return keyOf(rowGrant).text(mandate).number(uint64(version))
}

// indexConsent notes where grants and owner keys were recorded.
func (s *state) indexConsent(seq uint64, event domain.Event) {
	switch e := event.(type) {
	case *domain.MandateGranted:
		s.batch.Set(grantKey(e.Grant.ID, e.Grant.Version), binary.AppendUvarint(nil, seq))
	case *domain.OwnersChanged, *domain.SignerPaired:
		s.batch.Set(keyOf(rowOwners).number(seq), nil)
	}
}

// GrantSeq finds the record of one version of a mandate.
func GrantSeq(view *journal.Snapshot, mandate string, version int) (uint64, bool) {
	row, found := view.Get(grantKey(mandate, version))
	seq, _ := binary.Uvarint(row)
	return seq, found
}

// OwnersSeq finds the record that set the owner keys which were in force at another record.
func OwnersSeq(view *journal.Snapshot, at uint64) (uint64, bool) {
	for row := range view.Descend(keyOf(rowOwners), keyOf(rowOwners).number(at)) {
		return trailingNumber(row), true
	}
	return 0, false
}
