package testdb

import (
	"reflect"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestPostgresKeepsItsRowsOverARestart(t *testing.T) {
	db := Postgres(t)
	db.Exec(t, "CREATE TABLE t (a text, b text); INSERT INTO t VALUES ('', NULL)")
	db.Restart(t)
	got, want := db.Narrow(t, "SELECT ON t").Rows(t, "TABLE t"), [][]string{{"", "NULL"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
