package suite

import (
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/policy"
)

// sqliteQueries has few names, which tables, views, CTEs and aliases all share, and every source has one column, x.
var sqliteQueries = grammar{
	"name":  {"a", "b", "c", "v", "w", "A", `"b"`, "[c]", "'a'", "`V`"},
	"table": {"{name}", "{name}", "{name}", "main.{name}"},
	"query": {"{body}", "{body}", "WITH {ctes} {body}", "WITH {ctes} {body}", "WITH RECURSIVE {ctes} {body}"},
	"ctes":  {"{cte}", "{cte}", "{cte}, {cte}"},
	"cte": {
		"{name}(x) AS (SELECT 1)", "{name} AS ({query})", "{name}(x) AS MATERIALIZED ({query})",
		"{name} AS NOT MATERIALIZED ({query})",
	},
	"body": {
		"{core}", "{core}", "{core} ORDER BY {value} {limit}", "{core} UNION {core} {limit}",
		"{core} EXCEPT {core} ORDER BY 1 {limit}",
		"{core} UNION SELECT x FROM {table} ORDER BY 1 COLLATE nocase {limit}", "{core} UNION ALL VALUES ({value})",
	},
	"limit": {"", "", "LIMIT {value}", "LIMIT 1 OFFSET {value}", "LIMIT {value}, 2"},
	"core": {
		"SELECT x FROM {table}", "SELECT {value} AS x", "SELECT {value} AS x FROM {from}",
		"SELECT count(*) AS x FROM {from} WHERE {value}",
		"SELECT max({value}) FILTER (WHERE {value}) AS x FROM {from} GROUP BY {value} HAVING {value}",
		"SELECT sum(1) OVER win AS x FROM {from} WINDOW win AS (PARTITION BY {value} ORDER BY {value})",
		"SELECT group_concat(1 ORDER BY {value}) AS x FROM {from}",
	},
	"from": {
		"{source}", "{source}", "{source}, {source}", "{source} LEFT JOIN {source} ON {value}",
		"{source} NATURAL JOIN {source}",
		"{source} FULL JOIN {source} USING (x)", "({source} JOIN {source})",
	},
	"source": {
		"{table}", "{table}", "{table} AS {name}", "({query})", "({query}) {name}", "({table})", "{table} NOT INDEXED",
		"(SELECT value AS x FROM json_each({value}))",
	},
	"value": {
		"(1 + 0)", "(1 + 0)", "({query})", "EXISTS ({query})", "(1 IN {table})", "({value} NOT IN ({query}))",
		"coalesce({value}, {value})",
		"CASE {value} WHEN 1 THEN {value} END", "({value} BETWEEN 0 AND {value})",
		"('a' LIKE 'b' ESCAPE substr({value} || 'x', 1, 1))",
		"CAST({value} AS int)", "(1 /* FROM a */ + length('FROM b'))",
	},
}

// SQLite's bytecode names each b-tree that a statement opens, whatever led there.
func TestTheGuardKnowsEveryTableThatSQLiteReads(t *testing.T) {
	t.Parallel()
	p := newProduct(t, engines[0])
	p.db.Exec(t, `CREATE TABLE a (x); CREATE TABLE b (x); CREATE TABLE c (x); CREATE TABLE d (x);
		CREATE INDEX by_x ON b (x);
		CREATE VIEW v AS SELECT x FROM a WHERE x IN d;
		CREATE VIEW w AS WITH a AS (SELECT x FROM c) SELECT x FROM a, v USING (x)`)
	p.rule(policy.Allow, "table", "*", "select")
	p.rule(policy.Allow, "view", "*", "select")
	tables := map[string]string{}
	for _, row := range p.db.Rows(t, "SELECT rootpage, tbl_name FROM sqlite_schema") {
		tables[row[0]] = row[1]
	}
	random, valid, total := newRandom(), 0, 800**scale
	for range total {
		sql := sqliteQueries.expand(random, "query", 7)
		if p.db.Try("EXPLAIN "+sql) != nil {
			continue
		}
		answer := p.read("EXPLAIN " + sql)
		if strings.Contains(answer.text, "loses sight") {
			continue // the one valid construct that is refused
		} else if answer.code() != "" {
			t.Fatalf("valid SQL was refused: %s\n%s", sql, answer.text)
		}
		valid++
		reach := p.reach()
		for _, step := range p.db.Rows(t, "EXPLAIN "+sql) {
			if opcode, page := step[1], step[3]; (opcode == "OpenRead" || opcode == "ReopenIdx") &&
				!slices.Contains(reach, tables[page]) {
				t.Fatalf("SQLite reads %s, and the guard knows only %v: %s", tables[page], reach, sql)
			}
		}
	}
	if t.Logf("%d valid statements of %d", valid, total); valid < total/3 {
		t.Error("too few statements were valid")
	}
}
