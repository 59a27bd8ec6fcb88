package sqlite

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/testkit/testdb"
)

type fixture struct {
	*testdb.Database
	engine engine.Engine
}

func newFixture(t testing.TB, script string) fixture {
	t.Helper()
	db := testdb.SQLite(t)
	db.Exec(t, script)
	e := must(Open(db.Config))
	t.Cleanup(e.Close)
	return fixture{db, e}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Sprint(err, ": ", fault.From(err).Cause))
	}
	return value
}

func (f fixture) read(t testing.TB) engine.Session {
	s := must(f.engine.Read(t.Context()))
	t.Cleanup(s.Close)
	return s
}

func (f fixture) write(t testing.TB) engine.Transaction {
	tx := must(engine.Write(t.Context(), f.engine))
	t.Cleanup(tx.Close)
	return tx
}

// query resolves a statement's names, as the guard would, and runs it in a session of its own.
func (f fixture) query(t testing.TB, sql string, args ...engine.Value) (string, error) {
	s, err := f.engine.Read(t.Context())
	if err != nil {
		return "", err
	}
	defer s.Close()
	statement, err := f.engine.Parse(sql)
	if err != nil {
		return "", err
	}
	if _, err := s.Resolve(t.Context(), &statement.Names, engine.ResolveOptions{}); err != nil {
		return "", err
	}
	var rows engine.Strings
	err = s.Query(t.Context(), engine.Query{SQL: sql, Args: args}, &rows)
	return fmt.Sprint(rows.Rows), err
}

func resolve(t testing.TB, s engine.Session, name string) *engine.Relation {
	names := engine.Names{Relations: []engine.RelationRef{{Name: engine.Name{Object: name}}}}
	return must(s.Resolve(t.Context(), &names, engine.ResolveOptions{})).Relations[0]
}

// formatNames writes names as "orders notes:update(body) lower()".
func formatNames(names engine.Names) string {
	var parts []string
	for _, ref := range names.Relations {
		part := strings.TrimSuffix(ref.Name.String()+":"+ref.Actions.String(), ":select")
		if ref.Set != nil {
			part += "(" + strings.Join(ref.Set, ",") + ")"
		}
		parts = append(parts, part)
	}
	for _, call := range names.Calls {
		parts = append(parts, call.Name.String()+"()")
	}
	return strings.Join(parts, " ")
}

func equal(t testing.TB, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

func wantFault(t testing.TB, what string, err error, code fault.Code, fragment string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), fragment) {
		t.Errorf("%.100s: got %v (%#v), want %s with %q", what, err, fault.From(err), code, fragment)
	}
}
