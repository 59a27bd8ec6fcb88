package sqlite

import (
	"github.com/ncruces/go-sqlite3"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
)

// authorizer is the layer beneath the guard. It is on only while a caller's statement is compiled: virtual
// tables run statements of their own later. It misses some reads, so it cannot be the guard itself.
type authorizer struct {
	writable bool
	on       bool
	schema   *schema
	reach    *reach
	uses
}

// uses is what the authorizer saw of one statement.
type uses struct {
	target string // the first table that the statement itself writes
	// fullText says of each full-text table whether its handle, the column with the table's name, is read.
	fullText    map[*entry]bool
	takesHandle bool
}

// handleFunctions take a full-text table's handle as their first argument.
var handleFunctions = []string{"highlight", "snippet", "bm25", "fts5_get_locale"}

// lacksFullTextHandle reports whether a function such as highlight could be aimed at a table whose handle the
// statement does not have, as when a shield stands in for it. FTS5 takes any number for a handle.
func (u *uses) lacksFullTextHandle() bool {
	for _, hasHandle := range u.fullText {
		if u.takesHandle && !hasHandle {
			return true
		}
	}
	return false
}

func (a *authorizer) noteRead(table, column string) {
	if len(a.schema.modules) == 0 {
		return
	}
	if e := a.schema.find(table); e != nil && e.virtual != nil && e.module() == "fts5" {
		if a.fullText == nil {
			a.fullText = map[*entry]bool{}
		}
		a.fullText[e] = a.fullText[e] || fold(column) == fold(table)
	}
}

func (a *authorizer) decide(
	action sqlite3.AuthorizerActionCode, first, second, _, inner string,
) sqlite3.AuthorizerReturnCode {
	if !a.on || a.allows(action, first, second, inner) {
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

func (a *authorizer) allows(action sqlite3.AuthorizerActionCode, first, second, inner string) bool {
	switch action {
	case sqlite3.AUTH_SELECT, sqlite3.AUTH_RECURSIVE:
		return true
	case sqlite3.AUTH_READ:
		a.noteRead(first, second)
		// Without a column, the name may be a CTE's.
		return a.writable || second == "" || a.readable(first)
	case sqlite3.AUTH_FUNCTION:
		a.takesHandle = a.takesHandle || containsName(handleFunctions, second)
		return second == hashFunction || second == literalFunction || verdict(second) >= engine.TriggerBuiltin
	case sqlite3.AUTH_INSERT, sqlite3.AUTH_UPDATE, sqlite3.AUTH_DELETE:
		if a.target == "" && inner == "" {
			a.target = first
		}
		return a.writable
	case sqlite3.AUTH_CREATE_TABLE, sqlite3.AUTH_CREATE_VIEW, sqlite3.AUTH_CREATE_INDEX:
		return a.writable
	default:
		return false
	}
}

func (a *authorizer) readable(table string) bool {
	found := a.schema.find(table)
	if found == nil {
		return grammar.IsTableFunction(table)
	}
	return a.reach.unknown || a.reach.entries[found] || a.reach.entries[found.owner]
}

// reach is a set of tables and views that is closed under their definitions, as the guard does not look inside
// a trusted view.
type reach struct {
	entries map[*entry]bool
	unknown bool // a definition in it cannot be read
}

func (r *reach) add(s *schema, e *entry) {
	if e == nil || r.entries[e] {
		return
	}
	if r.entries == nil {
		r.entries = map[*entry]bool{}
	}
	r.entries[e] = true
	if e.name == "sqlite_schema" {
		r.add(s, s.find("sqlite_master")) // the authorizer's name for it
	}
	if definition := e.define(); definition != nil {
		r.unknown = r.unknown || definition.Unreadable != ""
		for _, ref := range definition.Relations {
			r.add(s, s.lookup(ref.Name))
		}
	}
}
