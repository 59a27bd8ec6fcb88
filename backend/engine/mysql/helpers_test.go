package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// fixture is an engine on a database of its own.
type fixture struct {
	*Engine
	t  testing.TB
	db *testdb.Database
}

func newFixture(t testing.TB, script string) fixture {
	t.Helper()
	db := testdb.MySQL(t)
	if script != "" {
		db.Exec(t, script)
	}
	return fixtureOn(t, db)
}

func fixtureOn(t testing.TB, db *testdb.Database) fixture {
	t.Helper()
	opened, err := Open(db.Config)
	must(t, err)
	t.Cleanup(opened.Close)
	f := fixture{opened.(*Engine), t, db}
	f.read().Close()
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v (%v)", err, errors.Unwrap(err))
	}
}

func same(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func (f fixture) isMariaDB() bool { return f.server.Load().mariaDB }

func (f fixture) read() *session {
	f.t.Helper()
	s, err := f.Read(f.t.Context())
	must(f.t, err)
	f.t.Cleanup(s.Close)
	return s.(*session)
}

func (f fixture) write() *transaction {
	f.t.Helper()
	tx, err := f.Write(f.t.Context())
	must(f.t, err)
	f.t.Cleanup(tx.Close)
	return tx.(*transaction)
}

// page runs a query in a session of its own, and returns the JSON of its rows.
func (f fixture) page(query engine.Query) (string, error) {
	s := f.read()
	defer s.Close()
	return pageOf(f.t, s, query)
}

func pageOf(t testing.TB, s engine.Session, query engine.Query) (string, error) {
	page := &engine.Page{Limit: 1000, Budget: 1 << 20}
	if query.MaxRows > 0 {
		page.Limit = query.MaxRows - 1
	}
	err := s.Query(t.Context(), query, page)
	reply, _ := page.Finish()
	_, rows, _ := strings.Cut(string(reply), `"rows":`)
	rows, _, _ = strings.Cut(rows, `,"row_count"`)
	return rows, err
}

func (f fixture) rows(sql string, args ...engine.Value) string {
	f.t.Helper()
	rows, err := f.page(engine.Query{SQL: sql, Args: args})
	must(f.t, err)
	return rows
}

func (f fixture) relation(s engine.Catalog, name string) *engine.Relation {
	f.t.Helper()
	return f.resolve(s, "SELECT * FROM "+name).Relations[0]
}

func (f fixture) resolve(s engine.Catalog, sql string) engine.Resolved {
	f.t.Helper()
	statement, err := f.Parse(sql)
	must(f.t, err)
	resolved, err := s.Resolve(f.t.Context(), &statement.Names, engine.ResolveOptions{})
	must(f.t, err)
	return resolved
}

// summary lists the relations, with their actions unless only read, and then each call once.
func summary(names engine.Names) string {
	var parts []string
	for _, ref := range names.Relations {
		if ref.Actions == policy.Select {
			parts = append(parts, ref.Name.String())
		} else {
			parts = append(parts, ref.Name.String()+":"+ref.Actions.String())
		}
	}
	for _, call := range names.Calls {
		if part := strings.ToLower(call.Name.String()) + "()"; !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " ")
}
