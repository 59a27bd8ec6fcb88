package postgres

import (
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/policy"
	"drawbridge/backend/testkit/testdb"
)

// The canary goes into values, statistics, settings, credentials and a statement, and into no definition.
func TestNoCatalogueOfStructureHoldsData(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE t AS SELECT 'canary' AS a, 'canary' AS b FROM generate_series(1, 100);
CREATE STATISTICS x ON a, b FROM t; ANALYZE t; SELECT lo_from_bytea(0, 'canary');
ALTER ROLE app IN DATABASE `+db.Config.Database+` SET app.secret = 'canary';
CREATE ROLE with_a_secret LOGIN; ALTER ROLE with_a_secret SET app.secret = 'canary';
CREATE FOREIGN DATA WRAPPER w OPTIONS (key 'canary'); CREATE SERVER s FOREIGN DATA WRAPPER w OPTIONS (key 'canary');
CREATE USER MAPPING FOR app SERVER s OPTIONS (password 'canary');
CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE f (a int) SERVER files OPTIONS (program 'canary')`)
	application(t, db)("SELECT 'canary'")
	e := open(t, db.Config)
	s := startRead(t, e)
	reserves := map[string]policy.Reserve{}
	for _, kind := range []policy.Kind{policy.Table, policy.View} {
		entries, err := s.Objects(t.Context(), kind, []string{grammar.SystemSchema, "information_schema"})
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			object := entry.Object
			reserves[object.Name] = object.Reserve
			if resolved := resolveOne(t, s, object.Schema, object.Name).Object; resolved != object {
				t.Errorf("listed %+v, resolved %+v", object, resolved)
			}
			sql := "SELECT count(*) FROM " + object.String() + " r WHERE r::text LIKE '%canary%'"
			if object.Reserve == policy.SystemSchema && value(t, e, sql) != "0" {
				t.Errorf("%s holds data", object)
			}
		}
	}
	for want, names := range map[policy.Reserve]string{
		policy.SystemSchema: "pg_class pg_indexes columns",
		policy.SystemData: "pg_stats pg_statistic pg_statistic_ext_data pg_authid pg_shadow pg_roles " +
			"pg_user_mappings " +
			"pg_stat_activity pg_settings pg_largeobject pg_subscription pg_hba_file_rules user_mapping_options",
	} {
		for name := range strings.FieldsSeq(names) {
			if reserves[name] != want {
				t.Errorf("%s has reserve %d", name, reserves[name])
			}
		}
	}
}

func TestAnExtensionsStatisticsAreSystemDataInAnySchema(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE EXTENSION pg_stat_statements; CREATE EXTENSION pageinspect")
	e := open(t, db.Config)
	statement, err := e.Parse("SELECT get_raw_page('t', 0) FROM pg_stat_statements, pg_stat_statements(true) f")
	if err != nil {
		t.Fatal(err)
	}
	s := startRead(t, e)
	resolved, err := s.Resolve(t.Context(), &statement.Names, engine.ResolveOptions{})
	if err != nil {
		t.Fatal(err)
	}
	columns, err := s.Columns(t.Context(), engine.ColumnFilter{Fragment: "wal_fpi"})
	if err != nil {
		t.Fatal(err)
	}
	objects := []policy.Object{resolved.Relations[0].Object}
	for _, column := range columns {
		objects = append(objects, column.Of)
	}
	for _, callees := range resolved.Calls {
		for _, routine := range callees.Routines {
			objects = append(objects, routine.Object)
		}
	}
	for _, object := range objects {
		if object.Reserve != policy.SystemData || len(objects) < 4 {
			t.Errorf("got %+v among %v", object, objects)
		}
	}
}
