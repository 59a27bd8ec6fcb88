package mssql

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// server is a fresh database with an engine on it.
type server struct {
	*testdb.Database
	engine.Engine
	t *testing.T
}

func newServer(t *testing.T, script string) *server {
	t.Helper()
	db := testdb.MSSQL(t)
	db.Exec(t, script)
	return connect(t, db)
}

func connect(t *testing.T, db *testdb.Database) *server {
	t.Helper()
	opened := must(Open(db.Config))(t)
	t.Cleanup(opened.Close)
	return &server{db, opened, t}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v (%v)", err, errors.Unwrap(err))
		}
		return value
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	must(0, err)(t)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func fails(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got the error %v, want one with the code %s", err, code)
	}
}

func (s *server) session() engine.Session {
	session := must(s.Read(s.t.Context()))(s.t)
	s.t.Cleanup(session.Close)
	return session
}

func (s *server) transaction() engine.Transaction {
	tx := must(engine.Write(s.t.Context(), s.Engine))(s.t)
	s.t.Cleanup(tx.Close)
	return tx
}

func (s *server) query(query engine.Query) ([][]string, error) {
	session, err := s.Read(s.t.Context())
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var all engine.Strings
	err = session.Query(s.t.Context(), query, &all)
	return all.Rows, err
}

func (s *server) read(sql string, args ...engine.Value) [][]string {
	s.t.Helper()
	return must(s.query(engine.Query{SQL: sql, Args: args}))(s.t)
}

func (s *server) resolve(catalog engine.Catalog, sql string) (engine.Resolved, error) {
	s.t.Helper()
	return catalog.Resolve(s.t.Context(), &must(s.Parse(sql))(s.t).Names, engine.ResolveOptions{})
}

func (s *server) relation(catalog engine.Catalog, name string) *engine.Relation {
	s.t.Helper()
	return must(s.resolve(catalog, "SELECT 1 FROM "+name))(s.t).Relations[0]
}

func concrete(s engine.Session) *session { return s.(*session) }
