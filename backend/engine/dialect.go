package engine

import (
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Dialect reads and renders one engine's SQL. It does no I/O, and is safe for concurrent use.
type Dialect interface {
	Syntax() *sqltext.Syntax

	// Parse reads exactly one statement, which may end in a semicolon. The text has passed Syntax.Scan, and
	// has Syntax.Standin for each parameter. Bad syntax is a sqltext.SyntaxError. A second statement, a
	// locking clause, INTO, an assignment and any construct that the reader does not know are fault.Refused.
	Parse(sql string) (*Statement, error)

	// Quote quotes one identifier, always in quotes.
	Quote(name string) string

	// Mask renders a column's masked value as text; NULL stays NULL. Redact gives ***. Last4 gives *** and the
	// last four characters, or *** alone for four or fewer. Hash gives 16 hex digits of a SHA-256 over the text
	// that key stands for and the value. Any function in it is the built-in, whatever users have defined.
	Mask(style policy.Style, column Column, key string) string
	// Fence returns a SELECT with the rows of the given one, into which the planner moves no outer predicate.
	Fence(query string) string
	// Rename returns a SELECT, usable as a derived table, that gives the query's columns these names.
	Rename(query string, columns []string) string
}

// StatementKind is what a statement does.
type StatementKind uint8

// The kinds of statement.
const (
	OtherStatement StatementKind = iota // DDL, SET, CALL and all else; Names may be empty
	ReadStatement
	ExplainStatement // EXPLAIN of a read, with ANALYZE or without
	WriteStatement   // INSERT, UPDATE, DELETE or MERGE
	// ShowStatement asks about the catalogue (SHOW, DESCRIBE, PRAGMA, sp_help), which tools answer.
	ShowStatement
)

// Statement is all that the guard needs to know of a piece of SQL.
type Statement struct {
	Kind StatementKind
	Names
}

// Names are the objects that a text names, at any depth. A name that a CTE, alias, table variable or a
// trigger's transition table binds is left out.
type Names struct {
	Relations []RelationRef
	Calls     []CallRef
	Loose     []LooseName
}

// LooseName is a bare name that has its usual meaning only while no enclosing query has a column so named, such
// as PostgreSQL's whole row and SQLite's TRUE.
type LooseName struct {
	Name string
	// Edits, if there are any, give it that meaning everywhere.
	Edits []sqltext.Edit
}

// Name is as the text writes it, with quotes removed and the engine's folding of bare names applied.
type Name struct {
	// Database is set by the few names that have one. Resolve refuses any but the connection's own.
	Database       string
	Schema, Object string
}

// OtherDatabase is that refusal.
func OtherDatabase() *fault.Error {
	return fault.New(fault.Refused, "a name in another database is never allowed").
		WithHint("Write schema.name, or ask the operator to add that database as a connection.")
}

func (n Name) String() string {
	return policy.Object{Schema: n.Schema, Name: n.Object}.String()
}

// RelationRef is one mention of a table or view.
type RelationRef struct {
	Name Name
	// Actions is Select, or for the target of a write all that the statement may do to it.
	Actions policy.Action
	Set     []string // the columns that an update sets; nil when not known
	Alias   string

	// The rest says how to put a derived table in its place. It is needed in statements and views only.
	Place Place
	Span  sqltext.Span   // the name, with ONLY or a trailing *
	Hints []sqltext.Span // index and table hints, which a derived table cannot take
	Only  bool           // inheritance children are left out
	// NeedsFence says that the server may give wrong rows if it merges the derived table into the text.
	NeedsFence bool
}

// Place is where a relation's name stands.
type Place uint8

// The places.
const (
	// Fixed is where no derived table can stand: a write's target, TABLESAMPLE, PARTITION, FOR SYSTEM_TIME.
	Fixed        Place = iota
	Bare               // in FROM, with no alias
	Aliased            // in FROM before an alias; or SQLite's "x IN t"
	TableCommand       // "TABLE t", and Span takes in the keyword
)

// CallKind is how a text comes to run a routine.
type CallKind uint8

// The kinds of call. For the first two, a name that resolves to nothing is an error.
const (
	FunctionCall CallKind = iota // table functions and aggregates too
	ProcedureCall
	OperatorCall
	CastCall      // Name is the type
	AttributeCall // row.name, which may be a column
)

// CallRef is one mention of a routine. A construct with a function's effect (NEXT VALUE FOR) is a call too.
type CallRef struct {
	Kind  CallKind
	Name  Name
	Arity int // negative when not known
	// Detail is for the dialect's own Catalog.
	Detail any
}

// Qualified renders an object's full name.
func Qualified(d Dialect, o policy.Object) string {
	return d.Quote(o.Schema) + "." + d.Quote(o.Name)
}

// QuoteAll quotes each identifier.
func QuoteAll(d Dialect, names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.Quote(name)
	}
	return quoted
}
