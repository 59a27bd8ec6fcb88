package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"drawbridge/backend/policy"
)

// Catalog binds names as the server would. It loads only what is asked for, and may answer from a cache, as
// Session.Verify describes. What it returns is shared, and nobody changes it.
type Catalog interface {
	// Resolve binds all the names of one text.
	Resolve(ctx context.Context, names *Names, options ResolveOptions) (Resolved, error)
}

// ResolveOptions say where a text runs, and what its caller will do with the answer.
type ResolveOptions struct {
	Scope Scope
	// Outline lets Resolve leave out the columns of views. To name them, a server may follow every path beneath them.
	Outline bool
	// Hides, when shields hide columns, reports whether one of them has this name. The text may then use the name
	// for something else.
	Hides func(column string) bool
	// Masking says that shields mask columns, which turns them into text.
	Masking bool
}

// Scope says, in the engine's own terms, where unqualified names are sought. Nil is the session's own.
type Scope []string

// Shift gives the scope of some code from the scope of whatever runs it.
type Shift func(outer Scope) Scope

// Resolved answers Names, position by position.
type Resolved struct {
	// Relations has nil where there is no such table or view. A synonym gives its target.
	Relations []*Relation
	Calls     []Callees
	// Implied are user-defined routines that the text may run without naming them, as an implicit cast does.
	Implied []*Routine
}

// Builtin is the allowlist's verdict on the server's own routines of a name.
type Builtin uint8

// The verdicts.
const (
	NotBuiltin Builtin = iota
	ForbiddenBuiltin
	TriggerBuiltin // sequences, settings and notifications, which a trigger may use
	AllowedBuiltin
)

// Callees is all that a call may run. Where overloads cannot be told apart, all are here.
type Callees struct {
	Builtin  Builtin // for a cast, NotBuiltin says that there is no such type
	Routines []*Routine
	// RowTypes are the tables and views whose rows a cast's type is made of. ByField says that the text uses
	// only those of their columns that it names.
	RowTypes []*Relation
	ByField  bool
}

// Routine is one user-defined function or procedure.
type Routine struct {
	Object     policy.Object
	Signature  string // tells overloads apart
	Definition *Definition
}

// Definition is the code of a view, routine or trigger.
type Definition struct {
	// Text is a view's SELECT alone, or a body without quotes around it. Spans in Names refer to it.
	Text string
	Names
	// Scope is where the names resolve. Nil is the scope of whatever calls it, after any Shift.
	Scope Scope
	Shift Shift
	// Prelude is what runs first, still in the caller's scope: parameters' defaults, a trigger's condition.
	Prelude *Names
	// Unreadable, unless empty, says why Names is not all that the code reaches: dynamic SQL, another
	// language, DDL, a missing privilege. It quotes none of the code.
	Unreadable string
	// Digest changes when the code does. It is empty when the account cannot read the text.
	Digest string
	// Inlinable says that Text, as a derived table, gives the relation's rows. A materialized view's does not.
	Inlinable bool
	// Columns is a view's own list of column names, where Text's names may differ from it.
	Columns []string
}

// Digest fingerprints a definition's text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Relation is a table or view.
type Relation struct {
	Object policy.Object
	// ID stays the same when the table or view is renamed, and differs for another that takes its name. It is empty
	// where the engine has no such identity.
	ID string
	// StorageID is what StorageNamer gives. Only the gate sets it, in a survey.
	StorageID string
	Columns   []Column
	// Key is the primary key, or a unique one without NULLs, that tells apart all the rows that a SELECT of
	// the table gives. It may be a pseudo-column such as rowid. It is empty when there is none.
	Key []string
	// NullableKey is a primary key that admits NULLs, where Key is a row number that the database reuses.
	NullableKey []string
	// Definition is set for a view, and for a table whose rows come from others (a full-text index).
	Definition *Definition
	// Ancestors and Descendants are by partitioning or inheritance, at any depth.
	Ancestors, Descendants []policy.Object
	// Inherited says that descendants are inheritance children, to which an INSERT here routes no row.
	Inherited        bool
	NonTransactional bool
	// Screened says that row-level security may keep rows from the account, which a foreign key still reaches.
	Screened bool
}

// Column finds a column by its exact name, or else by the one name that differs only in case.
func (r *Relation) Column(name string) (found *Column) {
	folded := 0
	for i := range r.Columns {
		if r.Columns[i].Name == name {
			return &r.Columns[i]
		}
		if strings.EqualFold(r.Columns[i].Name, name) {
			found, folded = &r.Columns[i], folded+1
		}
	}
	if folded != 1 {
		return nil
	}
	return found
}

// Class is a family of built-in types.
type Class uint8

// The classes.
const (
	OtherClass Class = iota
	NumberClass
	TextClass
	TimeClass
	UUIDClass
	BinaryClass
	JSONClass
)

// Column is a column of a table or view.
type Column struct {
	Name string
	// ID stays the same when the column is renamed, and is never given to another column of its table. It is zero
	// where the engine has no such identity.
	ID       int
	Type     string // as the engine writes it
	Class    Class
	Nullable bool
	Identity bool
	// Generated says that no statement can set it. Expression is what computes it; when that is empty and
	// Maintained is not set, it may read any column. Expression also has what computes it in any descendant.
	Generated  bool
	Expression string
	// Maintained says that the database changes it by itself: ON UPDATE CURRENT_TIMESTAMP, rowversion.
	Maintained bool
	// Invisible says that * leaves it out: MySQL's invisible columns, and SQLite's rowid where that is the Key.
	Invisible bool
	// Pseudo says that the table does not declare it, as with rowid.
	Pseudo bool
	// Rejects, unless empty, is the literal of a value that a row may hold and no write can give: MySQL's invalid ENUM.
	Rejects string
	// FromList is set for an array column, and renders a JSON list as its value.
	FromList func(list JSON) string
}
