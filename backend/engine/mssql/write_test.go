package mssql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func TestLiteralsRestoreEveryValue(t *testing.T) {
	s := newServer(t, "")
	cases := map[string][]string{
		"bigint":            {"-9223372036854775807", "0"},
		"bit":               {"0", "1"},
		"decimal(38,10)":    {"-1234567890123456789012345678.0123456789"},
		"money":             {"922337203685477.5807", "-0.0001"},
		"float":             {"0.1e0 + 0.2e0", "1.7976931348623157e308"},
		"real":              {"0.1", "16777216"},
		"date":              {"'0001-01-01'"},
		"time(6)":           {"'23:59:59.999999'"},
		"datetime":          {"'2024-03-10T02:30:00.997'"},
		"smalldatetime":     {"'2024-03-10T02:30:00'"},
		"datetime2(6)":      {"'9999-12-31 23:59:59.999999'"},
		"datetimeoffset(3)": {"'2024-03-10 02:30:00.123 -03:30'"},
		"uniqueidentifier":  {"'01234567-89AB-CDEF-0123-456789ABCDEF'"},
		"char(5)":           {"'a'"},
		"varchar(20)":       {"''", "'it''s '", "'NULL'", "'é'"},
		"nvarchar(max)":     {"N'日本'", "REPLICATE(CAST(N'é' AS nvarchar(max)), 9000)"},
	}
	if !s.IsBabelfish(t) {
		cases["sql_variant"] = []string{"1.50", "N'é'", "0x01", "CAST('2024-03-10' AS date)"}
		cases["varbinary(20)"] = []string{"0x", "0x00ff00"}
		cases["nvarchar(max)"] = append(cases["nvarchar(max)"], "N'𝄞'", "NCHAR(55296)", `N'a\' + CHAR(10) + N'b'`)
		cases["hierarchyid"] = []string{"'/1/2/'"}
	}
	for sqlType, values := range cases {
		t.Run(sqlType, func(t *testing.T) {
			s := &server{s.Database, s.Engine, t}
			name := "of_" + baseType(sqlType)
			s.Exec(t, "CREATE TABLE "+name+" (id int IDENTITY PRIMARY KEY, v "+sqlType+" NULL)")
			for _, value := range append(values, "NULL") {
				s.Exec(t, "INSERT "+name+" (v) VALUES ("+value+")")
			}
			table := s.relation(s.session(), name)
			images := "SELECT " + dialect{}.Literal(table.Columns[0], "id") + ", " +
				dialect{}.Literal(table.Columns[1], "v") +
				" FROM " + name + " ORDER BY id"
			before, shown := s.read(images), s.read("SELECT * FROM "+name+" ORDER BY id")
			equal(t, before[len(values)][1], "NULL")
			for _, image := range before[:len(values)] {
				equal(t, s.read("SELECT id FROM "+name+" WHERE "+
					dialect{}.KeyIn([]string{"[v]"}, [][]string{image[1:]})),
					[][]string{image[:1]})
			}
			tx := s.transaction()
			must(tx.Exec(t.Context(), engine.Query{SQL: "DELETE FROM " + name}))(t)
			succeed(t, tx.(engine.Restorer).Restore(t.Context(), table, []string{"id", "v"}, before))
			succeed(t, tx.Commit(t.Context()))
			equal(t, s.read(images), before)
			equal(t, s.read("SELECT * FROM "+name+" ORDER BY id"), shown)
		})
	}
}

func TestADigestChoosesOnlyItsOwnRow(t *testing.T) {
	const filler = "REPLICATE(CAST(N'a' AS nvarchar(max)), 9000)"
	values := []string{
		"'a'", "'A'", "'a '", "''", "NULL", "'NULL'", "N'日'", "N'本'", filler + " + 'b'", filler + " + 'c'",
	}
	s := newServer(t, "CREATE TABLE heap (id int IDENTITY, v nvarchar(max) NULL)")
	for _, value := range values {
		s.Exec(t, "INSERT heap (v) VALUES ("+value+")")
	}
	literal := dialect{}.Literal(s.relation(s.session(), "heap").Columns[1], "[v]")
	for _, others := range []int{0, 300} { // CONCAT takes 254 arguments
		digest := engine.RowDigest(dialect{}, append(slices.Repeat([]string{"'1'"}, others), literal))
		rows := s.read("SELECT id, " + digest + " FROM heap")
		equal(t, len(rows), len(values))
		for _, row := range rows {
			equal(t, s.read("SELECT id FROM heap WHERE "+
				dialect{}.KeyIn([]string{digest}, [][]string{{"'" + row[1] + "'"}})),
				[][]string{row[:1]})
		}
	}
}

const logged = `CREATE TABLE items (id int IDENTITY PRIMARY KEY, name varchar(5) UNIQUE, data varbinary(4));
CREATE TABLE journal (n int);
GO
CREATE TRIGGER noisy ON items AFTER INSERT, UPDATE AS BEGIN SET NOCOUNT OFF;
INSERT journal VALUES (1), (2), (3), (4), (5) END`

func TestCountsAndKeysLeaveOutTriggers(t *testing.T) {
	s := newServer(t, logged)
	tx, ctx := s.transaction(), t.Context()
	items := s.relation(tx, "items")
	for i, insertion := range []engine.Insertion{
		{Columns: []string{"name", "data"}, Source: "VALUES (@p1, @p2), (@p3, @p4)",
			Args: []engine.Value{int64(7), nil, "b", []byte{1}}},
		{Columns: []string{"name"}, Source: "WITH c AS (SELECT 'c' AS n UNION ALL SELECT @p1) SELECT n FROM c",
			FromQuery: true, Args: []engine.Value{"d"}},
	} {
		insertion.Table = items
		affected, keys, err := tx.Insert(ctx, insertion)
		succeed(t, err)
		equal(t, []any{affected, keys}, []any{int64(2), [][]string{{strconv.Itoa(2*i + 1)}, {strconv.Itoa(2*i + 2)}}})
	}
	equal(t, must(tx.Exec(ctx, engine.Query{SQL: "UPDATE items SET name = name WHERE id > 1 -- same"}))(t), int64(3))
	succeed(t, tx.Commit(ctx))
	equal(t, s.Rows(t, "SELECT name FROM items WHERE id < 3 ORDER BY id"), [][]string{{"7"}, {"b"}})
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	s := newServer(t, logged)
	for _, second := range []string{"first", "lengthy"} {
		tx, ctx := s.transaction(), t.Context()
		insertion := engine.Insertion{
			Table: s.relation(tx, "items"), Columns: []string{"name"},
			Source: "VALUES (@p1)", Args: []engine.Value{"first"},
		}
		_, _, err := tx.Insert(ctx, insertion)
		succeed(t, err)
		insertion.Args[0] = second
		_, _, err = tx.Insert(ctx, insertion)
		fails(t, err, fault.Database)
		equal(t, strings.Contains(fmt.Sprint(err), second[:5]), false)
		succeed(t, tx.Verify(ctx))
		_, err = tx.Exec(ctx, engine.Query{SQL: "INSERT journal VALUES (9)"})
		fails(t, err, fault.Database)
		fails(t, tx.Commit(ctx), fault.Database)
		equal(t, s.Rows(t, "SELECT (SELECT COUNT(*) FROM items) + (SELECT COUNT(*) FROM journal)"), [][]string{{"0"}})
	}
}

func TestManyRows(t *testing.T) {
	s := newServer(t, "CREATE TABLE pairs (a int PRIMARY KEY, b int NOT NULL DEFAULT 1)")
	tx, ctx := s.transaction(), t.Context()
	insertion := engine.Insertion{Table: s.relation(tx, "pairs"), Columns: []string{"a"}}
	var marks, images [][]string
	for i := range maxValuesRows + 1 {
		insertion.Args = append(insertion.Args, int64(i))
		marks = append(marks, []string{placeholder(i + 1)})
		images = append(images, []string{strconv.Itoa(i), "1"})
	}
	insertion.Source = engine.Values(marks)
	_, keys, err := tx.Insert(ctx, insertion)
	equal(t, len(must(keys, err)(t)), len(images))
	must(tx.Exec(ctx, engine.Query{SQL: "DELETE FROM pairs"}))(t)
	succeed(t, tx.(engine.Restorer).Restore(ctx, insertion.Table, []string{"a", "b"}, images))
	for _, keys := range [][][]string{images[:2], images[2:]} {
		equal(t, must(tx.Exec(ctx, engine.Query{
			SQL: "DELETE FROM pairs WHERE " + dialect{}.KeyIn([]string{"[a]", "[b]"}, keys),
		}))(t), int64(len(keys)))
	}
}

func object(kind policy.Kind, name string) policy.Object {
	return policy.Object{Kind: kind, Schema: "dbo", Name: name}
}

func TestCreate(t *testing.T) {
	s := newServer(t, "")
	for _, spec := range []engine.CreateSpec{
		{Object: object(policy.Table, "a b"), PrimaryKey: []string{"id"}, Columns: []engine.ColumnSpec{
			{Name: "id", Type: "int", Identity: true},
			{Name: "at", Type: "datetime2(3) -- when", Default: "SYSUTCDATETIME()", Nullable: true},
		}},
		{Object: object(policy.View, "v"), Body: "WITH c AS (SELECT id FROM [a b]) SELECT id FROM c;"},
		{Object: object(policy.Function, "f"),
			Body: "(@n int) RETURNS int AS BEGIN RETURN @n + (SELECT COUNT(*) FROM v) END"},
		{Object: object(policy.Procedure, "p"), Body: "create proc P as insert [a b] default values"},
	} {
		tx := s.transaction()
		equal(t, must(engine.NewObject(t.Context(), tx, spec.Object.Kind,
			engine.Name{Object: spec.Object.Name}))(t).Schema,
			"dbo")
		must(tx.Exec(t.Context(), engine.Query{SQL: must(dialect{}.Create(spec))(t).SQL}))(t)
		succeed(t, tx.Commit(t.Context()))
	}
	s.Exec(t, "EXEC p")
	equal(t, s.read("SELECT dbo.f(1)"), [][]string{{"2"}})
}

func TestCreateKeepsEachFragmentInItsPlace(t *testing.T) {
	column := func(sqlType, value string) engine.CreateSpec {
		return engine.CreateSpec{
			Object: object(policy.Table, "t"), Columns: []engine.ColumnSpec{{Name: "c", Type: sqlType, Default: value}},
		}
	}
	for _, spec := range []engine.CreateSpec{
		column("int, other int", ""),
		column("int REFERENCES secrets", ""),
		column("AS dbo.f()", ""),
		column("int", "1) CHECK (1 = 1"),
		column("int", "(SELECT 1 FROM secrets)"),
		{Object: object(policy.Table, "#t")},
		{Object: object(policy.View, "v"), Body: "SELECT 1 AS n DROP TABLE t"},
		{Object: object(policy.View, "v"), Body: "SELECT n FROM t WITH (XLOCK)"},
		{Object: object(policy.Procedure, "p"), Body: "WITH EXECUTE AS OWNER AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: "WITH ENCRYPTION AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: ".other AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: ";2 AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: "AS BEGIN SELECT 1 END DROP TABLE t"},
		{Object: object(policy.Procedure, "p"), Body: "CREATE OR ALTER PROC p AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: "CREATE PROC hr.p AS SELECT 1"},
		{Object: object(policy.Procedure, "p"), Body: "AS EXTERNAL NAME a.b.c"},
		{Object: object(policy.Function, "p"), Body: "CREATE PROC p AS SELECT 1"},
	} {
		if creation, err := (dialect{}).Create(spec); err == nil {
			t.Errorf("composed %s", creation.SQL)
		}
	}
}
