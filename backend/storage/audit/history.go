package audit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// The records that tell what became of a connection. Released logs hold these texts, so they never change.
const (
	EditTool   = "connection edit"
	RemoveTool = "connection remove"
	// RenamedTo starts the detail of the record that a rename leaves under the old name.
	RenamedTo = "renamed to "
)

// History says which connection each record belongs to today, after renames and removals. It is worked out from the
// chain, so nothing outside the chain can move a record to another connection. The zero value knows of no change.
//
// A record goes by its ConnectionID. One without a known ID goes by its name and its place in the log.
type History struct {
	byID map[string]string // the present name for each connection ID
	// releases lists, for each name, the moments at which a connection gave it up, newest first.
	releases map[string][]release
	known    map[string]bool // the present names
}

// release is a rename or a removal.
type release struct {
	record int64
	owner  string // the present name of the connection that gave the name up
}

// NewHistory takes the IDs of the connections that exist, by name, and every record of EditTool and RemoveTool.
//
// A removed connection keeps its last name. If a later connection has that name, it becomes "shop:removed-12", after
// the record of its removal. No real name has a colon.
func NewHistory(existing map[string]string, changes []Record) History {
	h := History{byID: map[string]string{}, releases: map[string][]release{}, known: map[string]bool{}}
	holders := map[string]string{} // who had each name, as the loop goes back in time
	for name, id := range existing {
		h.byID[id] = name
		h.known[name] = true
		holders[name] = name
	}
	slices.SortFunc(changes, func(a, b Record) int { return cmp.Compare(b.ID, a.ID) })
	for i := range changes {
		change := &changes[i]
		if change.Outcome != OK || change.FollowedBy != 0 { // a change that failed is followed by its error
			continue
		}
		var owner string
		if newName, renamed := strings.CutPrefix(change.Detail, RenamedTo); renamed && change.Tool == EditTool {
			owner = holders[newName]
		} else if change.Tool == RemoveTool && h.byID[change.ConnectionID] == "" {
			owner = h.addRemoved(change)
		}
		if owner != "" {
			holders[change.Connection] = owner
			h.releases[change.Connection] = append(h.releases[change.Connection], release{change.ID, owner})
		}
	}
	return h
}

func (h History) addRemoved(removal *Record) (name string) {
	name = removal.Connection
	if h.known[name] {
		name = fmt.Sprintf("%s:removed-%d", name, removal.ID)
	}
	h.known[name] = true
	if removal.ConnectionID != "" {
		h.byID[removal.ConnectionID] = name
	}
	return name
}

// Name returns the present name of the connection of a record with this number, connection name and connection ID.
func (h History) Name(record int64, name, id string) string {
	if present := h.byID[id]; present != "" {
		return present
	}
	for _, r := range slices.Backward(h.releases[name]) {
		if record <= r.record {
			return r.owner
		}
	}
	return name
}

// Changes returns the numbers of the records at which a name changed hands.
func (h History) Changes() (records []int64) {
	for _, releases := range h.releases {
		for _, r := range releases {
			records = append(records, r.record)
		}
	}
	return records
}

// Scope is the records of one connection: those with its ID, and those in its Periods whose ID is none of KnownIDs.
type Scope struct {
	ID       string // empty if no record has it
	Periods  []Period
	KnownIDs []string
}

// Period is the records with one connection name whose numbers are above After and at most Through.
type Period struct {
	Name           string
	After, Through int64
}

// Scope returns the records for which Name gives this name. For a name that no connection has or was removed with,
// such as a former one, it returns the records that were made under it.
func (h History) Scope(name string) Scope {
	if !h.known[name] {
		return Scope{Periods: []Period{{name, 0, math.MaxInt64}}}
	}
	scope := Scope{KnownIDs: slices.Collect(maps.Keys(h.byID))}
	for id, present := range h.byID {
		if present == name {
			scope.ID = id
		}
	}
	current := Period{name, 0, math.MaxInt64}
	for former, releases := range h.releases {
		var after int64
		for _, r := range slices.Backward(releases) {
			if r.owner == name {
				scope.Periods = append(scope.Periods, Period{former, after, r.record})
			}
			after = r.record
		}
		if former == name {
			current.After = after
		}
	}
	scope.Periods = append(scope.Periods, current)
	return scope
}
