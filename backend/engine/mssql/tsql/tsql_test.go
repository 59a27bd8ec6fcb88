package tsql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// summary renders names: a relation with its actions unless it is only read, a call with (), an assumption with ?.
func summary(names engine.Names) string {
	var parts []string
	for _, ref := range names.Relations {
		parts = append(parts, ref.Name.String())
		if ref.Actions != policy.Select {
			parts[len(parts)-1] += ":" + ref.Actions.String()
		}
	}
	for _, call := range names.Calls {
		if assumption, is := call.Detail.(Assumption); is {
			parts = append(parts, []string{"", "here", "same", "differs",
				"method"}[assumption.Claim]+"?"+assumption.Name)
		} else if call.Detail == SystemTime {
			parts = append(parts, "past:"+call.Name.String())
		} else {
			parts = append(parts, call.Name.String()+"()")
		}
	}
	return strings.Join(parts, " ")
}

// example is a text, and the summary of what it names.
type example struct{ sql, want string }

var statements = []example{
	{`SELECT TOP 5 PERCENT WITH TIES a 'x', b = .5, $1.50, 0x, 1e-3 FROM [my]]schema]."t" ORDER BY 1`, "my]schema.t"},
	{`SELECT a FROM t ORDER BY a OFFSET (SELECT 1 FROM u) ROWS FETCH NEXT ? ROWS ONLY;`, "t u"},
	{"SELECT 1 /* a /* b */ FROM hidden */ FROM t -- FROM hidden\r\n", "t"},
	{`SELECT a FROM t WHERE (a + b) * 2 > 10 AND a = ANY (SELECT b FROM u)`, "t u"},
	{`((SELECT a FROM t) UNION ALL (SELECT ((SELECT 1 FROM u) + 1))) ORDER BY 1`, "t u"},
	{`SELECT * FROM ((SELECT 1 n FROM t) d JOIN u JOIN v ON 1 = 1 ON 1 = 1) LEFT HASH JOIN w ON 1 = 1`, "t u v w"},
	{`SELECT * FROM t CROSS APPLY hr.f(t.a, DEFAULT) x OUTER APPLY (VALUES ((SELECT 1 FROM u))) y (n)`, "t u hr.f()"},
	{`SELECT * FROM t PIVOT (SUM(a) FOR b IN ([1], c)) p UNPIVOT (v FOR k IN ([1], c)) AS u`, "t SUM()"},
	{`SELECT LAG(a) IGNORE NULLS OVER w FROM t WINDOW w AS (ORDER BY a ROWS 1 PRECEDING)`, "t LAG()"},
	{`SELECT STRING_AGG(a, ',') WITHIN GROUP (ORDER BY (SELECT 1 FROM u)) FROM t`, "u t STRING_AGG()"},
	{`SELECT a FROM t GROUP BY GROUPING SETS ((a, b), ROLLUP (a), ()), (a + 1) * 2`, "t"},
	{`SELECT (SELECT a FROM t FOR XML PATH(''), TYPE).value('.', 'int') FOR JSON PATH, ROOT('r')`, "t"},
	{`SELECT * FROM OPENJSON((SELECT j FROM t)) WITH (a int '$.a', b nvarchar(max) AS JSON)`, "t OPENJSON()"},
	{`SELECT JSON_OBJECT('a': b NULL ON NULL), TRIM(BOTH 'x' FROM a), {fn UCASE(a)}, {d '2024-01-01'}`,
		"JSON_OBJECT() TRIM() {fn UCASE}()"},
	{`SELECT a AT TIME ZONE 'UTC' FROM t FOR SYSTEM_TIME AS OF ? OPTION (MAXDOP 1, HASH JOIN)`, "t past:t"},
	{`SELECT geography::Point(1, 2, 4326).STDistance(g), g.Lat, g.STArea() FROM t (NOLOCK)`, "t g.STArea()"},
	{`SELECT n.c.query('.') FROM t CROSS APPLY doc.nodes('/a') n (c)`, "t method?[n].[c].[query] doc.nodes()"},
	{`SELECT * FROM CONTAINSTABLE(t, *, 'a') k WHERE FREETEXT((a, b), 'c', LANGUAGE 1033)`, "t"},
	{`SELECT TOP 5 WITH APPROXIMATE * FROM VECTOR_SEARCH(TABLE = t x, COLUMN = v, SIMILAR_TO = ?, METRIC = 'dot') s`,
		"t"},
	{`SELECT 1 FROM a, e, b WHERE MATCH(a-(e)->b)`, "a e b"},
	{`SELECT @@VERSION, NEXT VALUE FOR s, shop.dbo.f() FROM shop..t`,
		"t @@VERSION() NEXT VALUE FOR() here?shop dbo.f() here?shop"},
	{`SELECT größe, 名前, a#b FROM données`, "données"},
	{`;WITH c AS (SELECT 1 n UNION ALL SELECT n FROM c), d AS (SELECT * FROM c) SELECT * FROM d`, ""},
	{`WITH a AS (SELECT * FROM b), b AS (SELECT * FROM b) SELECT * FROM a, dbo.a`, "b b dbo.a"},
	{`WITH Few AS (SELECT 1 n) SELECT * FROM few`, "same?few"},
	{`SELECT ABS((SELECT 1 FROM t)), g.STBuffer((SELECT 1)).STBuffer((SELECT 1 FROM u))`, "t u ABS() g.STBuffer()"},
	{`SELECT * FROM (SELECT TOP 1 a FROM t ORDER BY a UNION ALL SELECT TOP 1 a FROM u ORDER BY a DESC) d`, "t u"},
	{`WITH c AS (SELECT TOP 1 a FROM t ORDER BY a EXCEPT SELECT a FROM u) SELECT * FROM c FOR SYSTEM_TIME ALL`,
		"t u past:"},
	{`SELECT * FROM inserted`, "inserted"},

	{`UPDATE t SET a = 1`, "t:update"},
	{`UPDATE t SET a += 1`, "t:select,update"},
	{`UPDATE x SET a = 1 FROM hr.t AS x JOIN u ON 1 = 1`, "hr.t:select,update u"},
	{`UPDATE t SET a = 1 FROM hr.t`, "hr.t:select,update"},
	{`DELETE X FROM t x`, "t:select,delete same?X"},
	{`DELETE é FROM t e`, "t é:delete differs?é"},
	{`WITH c AS (SELECT * FROM t), d AS (SELECT * FROM c) DELETE FROM d`, "t:select,delete"},
	{`WITH c AS (SELECT * FROM t) DELETE d FROM (SELECT * FROM c) d`, "t:select,delete"},
	{`DELETE TOP (1) FROM t OUTPUT deleted.a INTO log (a)`, "log:insert t:select,delete"},
	{`INSERT t (a) (SELECT a FROM u)`, "t:insert u"},
	{`MERGE t USING u ON 1 = 1 WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1);`, "u t:insert,delete"},
}

func TestParseFindsEveryName(t *testing.T) {
	for _, c := range statements {
		sql, want := c.sql, c.want
		statement, err := Parse(sql)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		if got := summary(statement.Names); got != want ||
			(statement.Kind == engine.WriteStatement) != strings.Contains(strings.ReplaceAll(want, "past:", ""), ":") {
			t.Errorf("%s:\ngot  %s (kind %d)\nwant %s", sql, got, statement.Kind, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for code, texts := range map[fault.Code][]string{
		fault.Refused: {
			"SELECT 1 DELETE t", "SELECT 1 SHUTDOWN", "SELECT 1; xp_cmdshell", "SELECT 1 a (SELECT 2)",
			"SELECT * FROM t EXEC('x')",
			"SELECT a INTO u FROM t", "SELECT a INTO #u FROM t", "SELECT * FROM ##shared", "SELECT @a = 1",
			"SELECT ? += 1", "SELECT * FROM ?",
			"SELECT * FROM t WITH (NOLOCK, UPDLOCK)", "SELECT * FROM t (TABLOCKX)", "SELECT * FROM t x HOLDLOCK",
			"SELECT * FROM t FOR UPDATE",
			"SELECT * FROM t OPTION (TABLE HINT (t, XLOCK))", "SELECT * FROM t OPTION (QUERYTRACEON 1)",
			"SELECT a FROM t FOR BROWSE",
			"SELECT * FROM OPENQUERY(s, 'x')", "SELECT * FROM OPENROWSET(BULK 'f', SINGLE_BLOB) x",
			"SELECT * FROM OPENDATASOURCE('a', 'b').d.s.t",
			"SELECT * FROM s.d.dbo.t", "SELECT * FROM ::fn_trace_getinfo(1)",
			"SELECT * FROM CHANGETABLE(CHANGES t, 0) c",
			"SELECT CAST(a AS dbo.point)", "SELECT point::Parse('1')", "SELECT (a).Launch()", "EXPLAIN SELECT 1",
			"SELECT AI_GENERATE_EMBEDDINGS(a USE MODEL m) FROM t",
			"SELECT 1 --\rDELETE t", "SELECT 1 --\u2028DELETE t", "SELECT a\u00a0FROM\u00a0t", "SELECT a\u200bFROM t",
			"SELECT a\x01FROM t",
			"SELECT 1 ＤＥＬＥＴＥ", "SELECT \\ FROM t", "SELECT a\u3164b",
			"SELECT x.value('sql:col\\\numn(\"pin\")', 'int')", "SELECT (x).[query](('sql:column(\"pin\")'))",
			"DELETE f FROM dbo.rows_of(1) f",
		},
		fault.Invalid: {
			"", "SELECT", "SELECT 'a", "SELECT [a", "SELECT 1 /* /* */", "SELECT * FROM a JOIN b", "SELECT 1exec('x')",
			"SELECT 0x1g",
			"SELECT * FROM t#?", "SELECT 1 ſhutdown", "SELECT * FROM t LIMIT 1", "SELECT * FROM t WITH (UNHEARD)",
			"SELEC a FROM t",
			"SELECT 1 a b", "SELECT 1 DISABLE TRIGGER x ON t", "SELECT * FROM (DELETE t OUTPUT deleted.a) d",
			"SELECT a::int", "SELECT * FROM []",
		},
	} {
		for _, sql := range texts {
			if _, err := Parse(sql); !fault.Is(err, code) {
				t.Errorf("%q: got %v, want the code %s", sql, err, code)
			}
		}
	}
	for kind, texts := range map[engine.StatementKind][]string{
		engine.OtherStatement: {"sp_who", "[dbo].[p] 1", "EXEC p", "DROP TABLE t", "DECLARE @a int", "{call p}"},
		engine.ShowStatement:  {"sp_help t", "EXEC sys.sp_columns t", "SHOW TABLES"},
	} {
		for _, sql := range texts {
			if statement, err := Parse(sql); err != nil || statement.Kind != kind {
				t.Errorf("%s: got %+v, %v", sql, statement, err)
			}
		}
	}
}

func TestPlacesAndSpans(t *testing.T) {
	module, err := ParseModule(`/* é */ CREATE VIEW v (a) WITH SCHEMABINDING AS
		SELECT 1 FROM dbo . [a] WITH (NOLOCK), b x (NOLOCK),
		c TABLESAMPLE (1 PERCENT), d FOR SYSTEM_TIME ALL AS y, e WITH (INDEX(1)) AS z WITH CHECK OPTION;`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, ref := range module.Relations {
		entry := fmt.Sprintf("%s|%s|%d", ref.Span.In(module.Text), ref.Alias, ref.Place)
		for _, hint := range ref.Hints {
			entry += "|" + hint.In(module.Text)
		}
		got = append(got, entry)
	}
	want := "dbo . [a]||1|WITH (NOLOCK); b|x|2|(NOLOCK); c||0; d|y|0; e|z|2|WITH (INDEX(1))"
	if strings.Join(got, "; ") != want || !strings.HasPrefix(module.Text, "SELECT") ||
		!strings.HasSuffix(module.Text, "AS z") {
		t.Errorf("got %q in %q", got, module.Text)
	}
}

var modules = []example{
	{`CREATE FUNCTION f (@a int = NULL) RETURNS TABLE AS RETURN (WITH c AS (SELECT a FROM t) SELECT a FROM c)`, "t"},
	{`CREATE FUNCTION f () RETURNS @r TABLE (a int PRIMARY KEY, b AS dbo.g(a), CHECK (a > 0)) AS BEGIN
		INSERT @r SELECT a FROM t UPDATE r SET a = 1 FROM @r r RETURN END`, "t dbo.g()"},
	{`CREATE PROC p @a dbo.name OUTPUT, @rows dbo.list READONLY AS SET NOCOUNT, XACT_ABORT ON
		DECLARE @n int = (SELECT 1 FROM a), @t TABLE (n int)
		BEGIN TRY BEGIN TRAN IF EXISTS (SELECT 1 FROM b WITH (UPDLOCK)) SELECT @n = 1;
		ELSE EXEC @n = hr.q 1, @b = @a OUT
		COMMIT END TRY BEGIN CATCH IF @@TRANCOUNT > 0 ROLLBACK; THROW END CATCH
		again: WHILE @n < 3 BEGIN SET @n += 1 CONTINUE END RETURN`, "a b hr.q() @@TRANCOUNT()"},
	{`CREATE PROC p AS IF OBJECT_ID('tempdb..#w') IS NOT NULL DROP TABLE #w
		SELECT a INTO #w FROM t CREATE INDEX i ON #w (a) INSERT #w EXEC q TRUNCATE TABLE #w`, "t q()"},
	{`CREATE PROC p AS DECLARE c CURSOR LOCAL FOR SELECT a FROM t FOR UPDATE OF a OPEN c FETCH NEXT FROM c INTO @a
		UPDATE t SET @a = a = 2 WHERE CURRENT OF c CLOSE c DEALLOCATE c`, "t t:update"},
	{`CREATE PROC p AS WITH c AS (SELECT 1 n) SELECT * FROM c SELECT * FROM c`, "c"},
	{`CREATE PROC p AS SELECT dbo.f((SELECT 1)) SELECT * FROM dbo.g((SELECT 1)) SELECT a (SELECT 1 FROM t) (SELECT 2)`,
		"t dbo.f() dbo.g()"},
	{`CREATE PROC p AS WITH é AS (SELECT * FROM t) DELETE e`, "t:select,delete e:delete"},
	{`CREATE PROC p AS INSERT a SELECT n FROM (DELETE b OUTPUT deleted.n) d`, "a:insert b:select,delete"},
	{`CREATE TRIGGER g ON t AFTER UPDATE AS IF UPDATE(a) INSERT log SELECT * FROM INSERTED, dbo.deleted`,
		"log:insert dbo.deleted"},
}

func TestModules(t *testing.T) {
	for _, c := range modules {
		sql, want := c.sql, c.want
		if module, err := ParseModule(sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := summary(module.Names); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", sql, got, want)
		}
	}
	for _, body := range []string{
		"EXEC ('x')", "EXEC @name", "EXEC sys.sp_executesql N'x'", "EXEC p;2", "EXECUTE AS USER = 'dbo'",
		"DROP TABLE #a, t", "TRUNCATE TABLE t",
		"SELECT 1 n INTO t", "INSERT ##shared VALUES (1)", "GRANT SELECT ON t TO x", "DBCC CHECKDB",
		"BULK INSERT t FROM 'f'", "SET SHOWPLAN_XML ON",
		"OPEN SYMMETRIC KEY k DECRYPTION BY PASSWORD = 'x'", "EXTERNAL NAME a.b.c", "SELECT @a.Launch((SELECT 1))",
		"COMMIT",
	} {
		if _, err := ParseModule("CREATE TRIGGER g ON t FOR INSERT AS " + body); !fault.Is(err, fault.Refused) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestCap(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT DISTINCT*FROM t": "SELECT DISTINCT TOP (9) *FROM t",
		"WITH c AS (SELECT 1 UNION SELECT 2)SELECT n FROM c": "WITH c AS (SELECT 1 UNION SELECT 2)" +
			"SELECT  TOP (9) n FROM c",
		"SELECT TOP (50) a FROM t":                        "SELECT TOP (9) a FROM t",
		"SELECT TOP 5 a FROM t":                           "SELECT TOP 5 a FROM t",
		"SELECT TOP 50 PERCENT a FROM t":                  "",
		"SELECT TOP (@p1) a FROM t":                       "",
		"SELECT a FROM t UNION SELECT 1":                  "",
		"SELECT a FROM t ORDER BY a OFFSET 1 ROW":         "",
		"SELECT a FROM t FOR JSON PATH":                   "",
		"WITH c AS (SELECT 1 n) INSERT t SELECT n FROM c": "",
	} {
		if got, ok := Cap(sql, 9); ok != (want != "") || ok && got != want || !ok && got != sql {
			t.Errorf("%s: got %s, %v", sql, got, ok)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, unit := range []string{"(", "CASE WHEN ", "f(", "1 FROM a JOIN b JOIN (SELECT "} {
		if _, err := Parse("SELECT " + strings.Repeat(unit, 100_000)); !fault.Is(err, fault.Refused) {
			t.Errorf("%q: got %v", unit, err)
		}
	}
	if _, err := ParseModule("CREATE PROC p AS " + strings.Repeat("BEGIN ", 100_000)); !fault.Is(err, fault.Refused) {
		t.Errorf("BEGIN: got %v", err)
	}
}

// FuzzParse also checks what a guard relies on: each span holds its name, and a capped read names the same things.
func FuzzParse(f *testing.F) {
	for _, seed := range slices.Concat(statements, modules) {
		f.Add(seed.sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if module, err := ParseModule(sql); err == nil {
			checkSpans(t, module.Text, module.Relations)
		}
		capped, _ := Cap(sql, 3)
		SplitWith(sql)
		statement, err := Parse(sql)
		if err != nil || statement.Kind != engine.ReadStatement {
			return
		}
		checkSpans(t, sql, statement.Relations)
		if again, err := Parse(capped); err != nil || summary(again.Names) != summary(statement.Names) {
			t.Errorf("capped as %q: %v", capped, err)
		}
		if _, err := Parse(sql + "\nDELETE t"); err == nil {
			t.Error("a second statement passed")
		}
	})
}

func checkSpans(t *testing.T, sql string, refs []engine.RelationRef) {
	t.Helper()
	for _, ref := range refs {
		if parts, err := SplitName(ref.Span.In(sql)); err != nil || parts[len(parts)-1] != ref.Name.Object {
			t.Errorf("the span of %s holds %q", ref.Name, ref.Span.In(sql))
		}
	}
}

func BenchmarkParse(b *testing.B) {
	sql := "SELECT a.id, SUM(b.total) FROM dbo.a JOIN b WITH (NOLOCK) ON b.a = a.id WHERE a.name LIKE ? GROUP BY a.id"
	for b.Loop() {
		if _, err := Parse(sql); err != nil {
			b.Fatal(err)
		}
	}
}
