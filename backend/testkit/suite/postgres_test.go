package suite

import (
	"regexp"
	"slices"
	"testing"

	"drawbridge/backend/policy"
)

// postgresQueries has few names, which tables, views, CTEs and aliases all share, and every source has one column, x.
var postgresQueries = grammar{
	"name":  {"a", "b", "c", "v", "w", "A", `"b"`, `U&"\0063"`},
	"table": {"{name}", "{name}", "{name}", "public.{name}", "ONLY {name}", "{name} *"},
	"query": {"{body}", "{body}", "WITH {ctes} {body}", "WITH {ctes} {body}", "WITH RECURSIVE {ctes} {body}"},
	"ctes":  {"{cte}", "{cte}", "{cte}, {cte}"},
	"cte":   {"{name}(x) AS (SELECT 1)", "{name} AS ({query})", "{name}(x) AS MATERIALIZED ({query})"},
	"body": {"{core}", "{core}", "TABLE {table}", "{core} LIMIT {value}", "({query}) UNION {core} OFFSET {value}",
		"{core} EXCEPT ({query})", "{core} UNION ALL VALUES ({value})"},
	"core": {
		"SELECT x FROM {table}", "SELECT {value} AS x", "SELECT {value} AS x FROM {from}",
		"SELECT DISTINCT ON ({value}) 1 AS x FROM {from}",
		"SELECT max({value}) FILTER (WHERE {value} > 0) AS x FROM {from} GROUP BY ROLLUP ({value}) HAVING {value} > 0",
		"SELECT min(1) OVER (PARTITION BY {value} ROWS {value} PRECEDING) AS x FROM {from}",
	},
	"from": {
		"{source} s", "{source} {name}", "{source} s, LATERAL ({query}) t",
		"{source} s LEFT JOIN {source} t ON {value} = s.x",
		"({source} s NATURAL JOIN {source} t) {name}", "a TABLESAMPLE SYSTEM ({value})",
	},
	"source": {"{table}", "{table}", "({query})", "(SELECT x FROM generate_series(1, {value}) x)"},
	"value": {
		"(1 + 0)", "(1 + 0)", "({query})", "(EXISTS ({query}))::int", "({value} = ANY ({query}))::int",
		"(ARRAY({query}))[{value}]",
		"CASE {value} WHEN 1 THEN {value} END", "nullif({value}, {value})", "inlined()",
		"(1 /* /* */ FROM a */ + length($q$FROM b$q$))",
	},
}

// A plan names each table that a statement scans, whatever led there.
func TestTheGuardKnowsEveryTableThatPostgreSQLReads(t *testing.T) {
	t.Parallel()
	p := newProduct(t, engines[1])
	p.db.Exec(t, `CREATE TABLE a (x int); CREATE TABLE b (x int); CREATE TABLE c (x int); CREATE TABLE d (x int);
		CREATE FUNCTION inlined() RETURNS int LANGUAGE sql RETURN 1;
		CREATE FUNCTION every_d() RETURNS SETOF d STABLE LANGUAGE sql AS 'TABLE d';
		CREATE VIEW v AS SELECT x FROM a WHERE x IN (SELECT x FROM every_d());
		CREATE VIEW w AS WITH a AS (SELECT x FROM c) SELECT x FROM a JOIN v USING (x)`)
	p.rule(policy.Allow, "table", "*", "select")
	p.rule(policy.Allow, "view", "*", "select")
	p.rule(policy.Allow, "function", "*", "execute")
	scan := regexp.MustCompile(`(?:Seq|Sample) Scan on (\w+)`)
	random, valid, total := newRandom(), 0, 300**scale
	for range total {
		sql := postgresQueries.expand(random, "query", 6)
		answer := p.read("EXPLAIN " + sql)
		if answer.code() != "" {
			if p.db.Try("EXPLAIN "+sql) == nil {
				t.Fatalf("valid SQL was refused: %s\n%s", sql, answer.text)
			}
			continue
		}
		valid++
		reach := p.reach()
		for _, match := range scan.FindAllStringSubmatch(answer.text, -1) {
			if !slices.Contains(reach, match[1]) {
				t.Fatalf("PostgreSQL reads %s, and the guard knows only %v: %s", match[1], reach, sql)
			}
		}
	}
	if t.Logf("%d valid statements of %d", valid, total); valid < total/3 {
		t.Error("too few statements were valid")
	}
}
