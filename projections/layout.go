package projections

import "github.com/mandate-desk/mandate/journal"

// Current reports whether a journal's rows have this build's layout. Open rebuilds them otherwise.
func Current(j *journal.Journal) bool {
	found, _ := j.Begin().Get(keyOf(rowLayout))
	return string(found) == layout
}
