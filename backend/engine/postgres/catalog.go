package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

type relationName struct{ Schema, Name, Kind, Extension string }

func (n relationName) object() policy.Object {
	kind := policy.Table
	if n.Kind == "v" || n.Kind == "m" {
		kind = policy.View
	}
	return ownedBy(n.Extension, objectIn(kind, n.Schema, n.Name))
}

func objects(names []relationName) (list []policy.Object) {
	for _, name := range names {
		list = append(list, name.object())
	}
	return list
}

type relationRow struct {
	OID, RowType       oid.OID
	Kind, Extension    string
	Temporary, Related bool
	Returns            bool // the account can read the rows that it inserts
	Screened           bool
	Columns            []columnRow
	Uniques            [][]int // the primary key first

	built atomic.Pointer[engine.Relation]
}

type columnRow struct {
	Number                           int
	Name, Type, Category, Expression string
	TypeOID, Base, Core              oid.OID // Core is what lies beneath a user's domains and arrays
	Nullable, Identity, Generated    bool
}

func (c columnRow) column() engine.Column {
	core := cmp.Or(c.Core, c.TypeOID)
	column := engine.Column{
		Name: c.Name, ID: c.Number, Type: c.Type, Class: cmp.Or(c.Base, c.TypeOID).Class(),
		Nullable: c.Nullable, Identity: c.Identity, Generated: c.Generated, Expression: c.Expression,
	}
	if c.Category == "A" || strings.HasSuffix(c.Type, "[]") { // only a user's type comes with its category
		column.FromList = func(list engine.JSON) string {
			return arrayLiteral(list, cmp.Or(elementTypes[core], core).Class())
		}
	} else if class := core.Class(); class == engine.BinaryClass || class == engine.JSONClass {
		column.Class = class
	}
	return column
}

type familyRow struct {
	Ancestors, Descendants []relationName
	Computed               map[string]string // the descendants' own expressions, by column
}

// readable leaves out indexes, sequences, composite types and other sessions' tables.
func (r *relationRow) readable() bool { return sqltext.InList("r p f t v m", r.Kind) && !r.Temporary }

func (r *relationRow) isView() bool { return r.Kind == "v" || r.Kind == "m" }

func (r *relationRow) column(name string) *columnRow {
	if i := slices.IndexFunc(r.Columns, func(c columnRow) bool { return c.Name == name }); i >= 0 {
		return &r.Columns[i]
	}
	return nil
}

func (r *relationRow) columnNames() (names []string) {
	for _, column := range r.Columns {
		names = append(names, column.Name)
	}
	return names
}

// details are the further facts that a relation is made from.
func (r *relationRow) details() []factKey {
	switch {
	case r.isView() && !r.OID.IsBuiltin():
		return []factKey{keyOf(viewFact, r.OID)}
	case r.Related && r.readable():
		return []factKey{keyOf(familyFact, r.OID)}
	}
	return nil
}

// first returns the first fact that a name has in the schemas.
func first[T any](ctx context.Context, s *session, keys []factKey) (*T, factKey, error) {
	for _, key := range keys {
		if found, err := use[T](ctx, s, key); found != nil || err != nil {
			return found, key, err
		}
	}
	return nil, factKey{}, nil
}

func (s *session) relation(ctx context.Context, row *relationRow, key factKey) (*engine.Relation, error) {
	var (
		view   *grammar.View
		family = &familyRow{}
		err    error
	)
	for _, detail := range row.details() {
		if detail.kind == viewFact {
			view, err = use[grammar.View](ctx, s, detail)
		} else {
			family, err = use[familyRow](ctx, s, detail)
		}
	}
	if built := row.built.Load(); err != nil || built != nil {
		return built, err
	}
	relation := &engine.Relation{
		Object:    relationName{key.schema, key.name, row.Kind, row.Extension}.object(),
		ID:        row.OID.String(),
		Ancestors: objects(family.Ancestors), Descendants: objects(family.Descendants),
		Inherited:        row.Kind != "p" && len(family.Descendants) > 0,
		NonTransactional: row.Kind == "f",
		Screened:         row.Screened,
	}
	for _, column := range row.Columns {
		built := column.column()
		built.Expression = strings.TrimSpace(built.Expression + " " + family.Computed[built.Name])
		relation.Columns = append(relation.Columns, built)
	}
	if !relation.Inherited { // a parent's unique index does not hold across its children
		relation.Key = row.key()
	}
	switch {
	case row.isView() && row.OID.IsBuiltin():
		// A rule that names the server's own view is all that it needs.
		relation.Definition = &engine.Definition{Digest: engine.Digest(relation.Object.String())}
	case row.isView() && view == nil:
		return nil, s.stale()
	case row.isView():
		relation.Definition = view.Read()
		relation.Definition.Inlinable = row.Kind == "v"
		relation.Definition.Columns = row.columnNames()
	}
	row.built.CompareAndSwap(nil, relation)
	return row.built.Load(), nil
}

func (r *relationRow) key() []string {
	for _, numbers := range r.Uniques {
		var names []string
		for _, number := range numbers {
			i := slices.IndexFunc(r.Columns, func(c columnRow) bool { return c.Number == number && !c.Nullable })
			if i >= 0 {
				names = append(names, r.Columns[i].Name)
			}
		}
		if len(names) == len(numbers) {
			return names
		}
	}
	return nil
}

// rowOf finds the fact behind a relation that this session has resolved.
func (s *session) rowOf(ctx context.Context, relation *engine.Relation) (*relationRow, error) {
	row, err := use[relationRow](ctx, s, factKey{relationFact, relation.Object.Schema, relation.Object.Name})
	if row == nil && err == nil {
		return nil, s.stale()
	}
	return row, err
}

func (s *session) TracksInsert(table *engine.Relation, _ []string, _ bool) bool {
	known, found := s.facts.Peek(factKey{relationFact, table.Object.Schema, table.Object.Name})
	if !found || len(table.Key) == 0 {
		return false
	}
	row, _ := decode[relationRow](known) // Resolve has reported any error
	return row != nil && row.Returns
}

func (s *session) NewObject(ctx context.Context, kind policy.Kind, name engine.Name) (policy.Object, error) {
	if name.Object == "" || len(name.Object) > grammar.MaxName || len(name.Schema) > grammar.MaxName {
		return policy.Object{}, grammar.BadLength()
	}
	if !kind.InSchema() {
		return policy.Object{Kind: kind, Name: name.Object}, nil
	}
	if name.Schema == "" {
		server, err := s.Server(ctx)
		name.Schema = server.Schema
		if err != nil {
			return policy.Object{}, err
		}
	}
	if name.Schema == "" {
		return policy.Object{}, fault.New(fault.Invalid, "the connection has no default schema").
			WithHint("Name the schema.")
	}
	return objectIn(kind, name.Schema, name.Object), nil
}

// elementTypes has the built-in arrays whose elements a client does not write as the server reads them.
var elementTypes = map[oid.OID]oid.OID{199: oid.JSON, 1001: oid.Bytea, 3807: oid.JSONB}
