// Package engine is what the rest of the product knows about a database. Each engine is one package below it.
//
// Every error that an engine returns is a *fault.Error, ErrStale or a context's error. A database's own error
// has the code fault.Database and only the server's primary message: a detail line can quote a row.
package engine

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"drawbridge/backend/policy"
)

// Config says how to reach one database.
type Config struct {
	Host     string // a name, an address, or the path of a Unix socket (PostgreSQL: of its folder)
	Port     int    // zero for the engine's default
	Instance string // a named SQL Server instance
	Database string // for SQLite, the file's absolute path
	User     string
	// Password is called for each new connection, as it may be a short-lived token. It may be nil.
	Password   func(context.Context) (string, error)
	Integrated bool        // SSPI or Kerberos in place of a password
	TLS        *tls.Config // nil for none
	// TLSOptional lets the connection go on in the clear when the server offers no TLS.
	TLSOptional bool
	// Dial, when set, makes every network connection, those that cancel included. It gets the host unresolved.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Options have passed Descriptor.CheckOptions, and the engine applies them all.
	Options map[string]string
	Timeout time.Duration // the server stops a statement after this long, even if this process dies

	// Precheck, when set, is called by the Pool before each session, which its error refuses.
	Precheck func() error
	// ExplainFailure, when set, is called by the Pool to reword a failure to connect.
	ExplainFailure func(error) error
}

// Engine is a pool of connections to one database. It connects when first needed, and again after a restart.
type Engine interface {
	Dialect
	// Read starts a session in which the database itself refuses writes, as far as it can.
	Read(ctx context.Context) (Session, error)
	// Close closes the idle connections, and each of the others when its session ends. Read still works afterwards.
	Close()
}

// ErrStale says that something the session answered from its cache no longer holds, and that nothing ran. The
// engine has forgotten it, and the caller starts again with a new session.
var ErrStale = errors.New("the catalogue changed")

// Session serves one call, on one goroutine. When a method's context ends, its statement stops on the server.
type Session interface {
	Catalog
	Inspector
	Surveyor
	// Query runs one statement. It first makes sure, as Verify does, of all that the Catalog has answered,
	// in such a way that outside DDL cannot slip in between. It can be called many times.
	Query(ctx context.Context, query Query, sink Sink) error
	// Verify returns ErrStale unless every answer of the Catalog in this session still holds, "no such
	// object" included.
	Verify(ctx context.Context) error
	// Close rolls back, and gives the connection back.
	Close()
}

// Query is one statement with the engine's own placeholders.
type Query struct {
	SQL  string
	Args []Value
	// MaxRows, unless zero, is the most rows that the sink will take. The server should produce no more,
	// without the statement's meaning changing: a LIMIT of its own still applies.
	MaxRows int
	// MaxCell, unless zero, lets the engine hand over only the first MaxCell bytes of a larger cell.
	MaxCell int
	Explain Explain
	// Restores marks an undo's statement, which may write back a date that the server would not take as new.
	Restores bool
	// Strict marks a SELECT that chooses the rows of a write. It fails wherever the UPDATE or DELETE itself would,
	// as MySQL's strict mode does when it compares text with a number.
	Strict bool
}

// Explain asks for a statement's plan in place of its rows. The statement does not run.
type Explain uint8

// The kinds of plan.
const (
	NoPlan Explain = iota
	FullPlan
	// DiscreetPlan holds no row estimate and no value read from a table. An engine that cannot give one refuses.
	DiscreetPlan
)

// Inspector lists what a database holds, without a cache and without regard to rules.
type Inspector interface {
	Server(ctx context.Context) (Server, error)
	// Objects lists one kind, leaving out what extensions and the server itself own unless it is in one of
	// systemSchemas. Overloads are one entry. An engine that has no such kind returns a refusal that says so.
	Objects(ctx context.Context, kind policy.Kind, systemSchemas []string) ([]Entry, error)
	// Columns lists the columns that pass the filter, table by table and in their table's order.
	Columns(ctx context.Context, filter ColumnFilter) ([]ColumnEntry, error)
	Describe(ctx context.Context, relation *Relation) (*Description, error)
	// Sources returns the definition of a view, or of each routine or trigger with that exact name. It is
	// empty when there is no such object.
	Sources(ctx context.Context, object policy.Object) ([]Source, error)
}

// Surveyor lists all tables and views in few round trips, so that outside DDL can be noticed.
type Surveyor interface {
	// Survey lists, without a cache, every table and view that Resolve can return, but for those of the system. It
	// may leave out the schemas that are not wanted. Each has only Object, ID, Ancestors, its primary key as Key,
	// and the Name, ID and Type of its columns in their order, without pseudo-columns such as rowid. All but Key
	// are exactly as Resolve gives them. A view may have no columns, where naming them is costly.
	Survey(ctx context.Context, wanted func(schema string) bool) ([]*Relation, error)
}

// Server is what a connection leads to.
type Server struct {
	Product  string // PostgreSQL, MySQL, MariaDB, SQL Server or SQLite
	Version  string
	Database string
	Schema   string // where an unqualified new object goes
	User     string
}

// Entry is one line of a listing.
type Entry struct {
	Object    policy.Object
	Ancestors []policy.Object // of a partition or inheritance child
	Comment   string
	Signature string   // a routine's arguments and result; a trigger's table
	Members   []string // of a role or group
}

// ColumnFilter chooses columns: those of the tables and views in Of, or else those whose name holds Fragment
// in any case.
type ColumnFilter struct {
	Of       []policy.Object
	Fragment string
}

// ColumnEntry is a column in a listing.
type ColumnEntry struct {
	Of         policy.Object
	Name, Type string
}

// Description is what describe-table adds to a Relation.
type Description struct {
	Comment       string
	EstimatedRows int64             // negative when unknown
	Defaults      map[string]string // by column
	Comments      map[string]string // by column
	PrimaryKey    []string
	Indexes       []Index
	ForeignKeys   []ForeignKey // from this table
}

// Index is an index or unique constraint.
type Index struct {
	Name    string
	Columns []string // names, or the text of expressions
	Unique  bool
	Where   string
}

// Source is a definition as a person would read it.
type Source struct {
	Text   string // empty when the account cannot read it
	Digest string // equal to that of the object's Definition
}
