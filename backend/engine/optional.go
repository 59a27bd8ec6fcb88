package engine

import (
	"context"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// An engine that only reads needs none of the interfaces in this file. Callers reach them with Optional.

// Optional returns the part T of an engine, dialect or session, or a refusal if it has none. A session that wraps
// another passes on the other's parts by having the method Unwrap() Session.
func Optional[T any](of any) (part T, err error) {
	for {
		if part, has := of.(T); has {
			return part, nil
		}
		wrapper, wraps := of.(interface{ Unwrap() Session })
		if !wraps {
			return part, fault.New(fault.Refused, "Drawbridge cannot do this on this kind of database")
		}
		of = wrapper.Unwrap()
	}
}

// Writer is an Engine that can change rows.
type Writer interface {
	WriteDialect
	// Write starts a transaction.
	Write(ctx context.Context) (Transaction, error)
}

// Write starts a transaction, or refuses if the engine only reads.
func Write(ctx context.Context, e Engine) (Transaction, error) {
	writer, err := Optional[Writer](e)
	if err != nil {
		return nil, err
	}
	return writer.Write(ctx)
}

// WriteDialect renders the SQL that finds, compares and changes rows.
type WriteDialect interface {
	Dialect
	// Literal renders an expression that yields, as text, the SQL literal of value (an expression meant for
	// the column). Inserting the literal gives back that very value; comparing it with the column finds the
	// row; equal values give equal text, and NULL gives the text NULL. Values of one class but of different
	// widths (int and bigint) give the same text.
	Literal(column Column, value string) string
	// DigestOf renders an expression that yields, as hex digits and dashes, part of a SHA-256 over the values of a
	// few dozen expressions, each of which is a Literal or another digest.
	DigestOf(texts []string) string
	// KeyIn renders a predicate that holds when the quoted columns equal one of the rows of literals. It uses
	// their index, and copes with 50,000 rows.
	KeyIn(columns []string, rows [][]string) string
	// Lock makes a SELECT from one table lock its rows until the transaction ends. It returns the text to put
	// after the table's name and the text to put at the end.
	Lock() (hint, clause string)
	// UpdateVerb starts an UPDATE that replaces and ignores no row, whatever the table declares.
	UpdateVerb() string
	// MaxArgs is the most values that one statement can bind.
	MaxArgs() int
}

// WriteCatalog is each Session of a Writer, as a write is planned before its transaction starts.
type WriteCatalog interface {
	// Effects returns what else happens when rows of the table or view change.
	Effects(ctx context.Context, relation *Relation) (*Effects, error)
}

// EffectsOf is WriteCatalog.Effects, or a refusal if the engine only reads.
func EffectsOf(ctx context.Context, s Session, relation *Relation) (*Effects, error) {
	catalog, err := Optional[WriteCatalog](s)
	if err != nil {
		return nil, err
	}
	return catalog.Effects(ctx, relation)
}

// Converter is a Session of a database in which writing a value can run a user's cast or operator.
type Converter interface {
	// Conversions returns the routines that fit these values to their columns. With no columns, it returns those
	// that find the table's rows by their keys, as KeyIn does.
	Conversions(ctx context.Context, values Insertion, scope Scope) ([]*Routine, error)
}

// Conversions is Converter.Conversions. There are none on other engines.
func Conversions(ctx context.Context, s Session, values Insertion, scope Scope) ([]*Routine, error) {
	if converter, err := Optional[Converter](s); err == nil {
		return converter.Conversions(ctx, values, scope)
	}
	return nil, nil
}

// Transaction is a session that can write. Its Catalog's answers are verified before the first statement.
// Affected counts are rows matched, whether or not their values changed, and leave out cascades and triggers.
type Transaction interface {
	Session
	Exec(ctx context.Context, query Query) (affected int64, err error)
	// Insert never replaces a row. Where UndoCatalog.TracksInsert holds, it returns the Literal of each new
	// row's key.
	Insert(ctx context.Context, insertion Insertion) (affected int64, keys [][]string, err error)
	// Commit fails with fault.Unknown when the connection broke and the outcome cannot be known.
	Commit(ctx context.Context) error
}

// Insertion is one INSERT.
type Insertion struct {
	Table   *Relation
	Columns []string // empty, with an empty Source, for one row of defaults
	// Source is "VALUES (...), (...)" with one placeholder for each column of each row, or else a SELECT.
	Source    string
	FromQuery bool
	Args      []Value
}

// UndoCatalog is each Session of a Writer whose writes can be undone. Its transactions are Restorers.
type UndoCatalog interface {
	// TracksInsert reports whether Transaction.Insert can return the keys of rows that give these columns.
	TracksInsert(table *Relation, columns []string, fromQuery bool) bool
}

// Restorer is a Transaction that can put deleted rows back.
type Restorer interface {
	// Restore inserts rows of literals exactly, with the values of identity columns too.
	Restore(ctx context.Context, table *Relation, columns []string, rows [][]string) error
}

// Creator is a Writer that can create tables, views and routines. Its sessions are Namers.
type Creator interface {
	// Create composes a CREATE statement that replaces nothing and runs nothing with its definer's rights,
	// and reads it back: each of the client's fragments must have stayed in its own place.
	Create(spec CreateSpec) (*Creation, error)
}

// CreateSpec is a client's new table, view, function or procedure. Its texts are untrusted.
type CreateSpec struct {
	Object     policy.Object // with its schema
	Columns    []ColumnSpec
	PrimaryKey []string
	// Body is a view's SELECT; or the text after a routine's name, or a whole CREATE for that same name.
	Body     string
	Language string
}

// ColumnSpec is a column of a new table.
type ColumnSpec struct {
	Name, Type, Default string
	Nullable, Identity  bool
}

// Creation is a checked CREATE statement.
type Creation struct {
	SQL string
	// Definition is what its types, defaults or body reach.
	Definition *Definition
}

// Namer is a Session of an engine that can create objects or accounts.
type Namer interface {
	// NewObject names an object that is about to be created as the catalogue will, with its case rule and
	// reserve. An empty schema means the default one.
	NewObject(ctx context.Context, kind policy.Kind, name Name) (policy.Object, error)
}

// NewObject is Namer.NewObject, or a refusal if the engine creates nothing.
func NewObject(ctx context.Context, s Session, kind policy.Kind, name Name) (policy.Object, error) {
	namer, err := Optional[Namer](s)
	if err != nil {
		return policy.Object{}, err
	}
	return namer.NewObject(ctx, kind, name)
}

// AccountManager is a Session of a database that has users, roles or groups.
type AccountManager interface {
	// Security composes the one statement that makes a change. It refuses, saying why, what the engine does
	// not have, a name that exists already, and a change to the memberships of the connection's own account
	// or of a role that the account belongs to.
	Security(ctx context.Context, change SecurityChange) (sql string, err error)
}

// SecurityOperation is one of the security tools.
type SecurityOperation uint8

// The operations.
const (
	CreatePrincipal SecurityOperation = iota + 1
	AddMember
	RemoveMember
)

// SecurityChange creates a role, user or group, or changes who belongs to a role or group. A new user has no
// password and cannot log in.
type SecurityChange struct {
	Operation     SecurityOperation
	Subject       policy.Object
	Member        policy.Object // as Objects listed it
	DefaultSchema string
	Login         string
}

// GrantChecker is a Session of a database that hides parts of its catalogue from some accounts.
type GrantChecker interface {
	// MissingGrants returns the GRANT statements that the account needs to see definitions, triggers and keys.
	MissingGrants(ctx context.Context) ([]string, error)
}

// LateCommenter is a Session for which comments are costly. Its Objects leaves them out until they are asked for.
type LateCommenter interface {
	AddComments(ctx context.Context, entries []Entry) error
}

// AddComments completes entries that the inspector has listed.
func AddComments(ctx context.Context, inspector Inspector, entries []Entry) error {
	if late, err := Optional[LateCommenter](inspector); err == nil {
		return late.AddComments(ctx, entries)
	}
	return nil
}

// StorageNamer is a Session of an engine whose tables have no Relation.ID, but whose storage has a number. That number
// survives a rename and is never reused, but changes when the table is rebuilt or truncated. It costs a query.
type StorageNamer interface {
	// StorageIDs returns, without a cache, each table's number, or an empty string where it cannot be had.
	StorageIDs(ctx context.Context, tables []policy.Object) ([]string, error)
}
