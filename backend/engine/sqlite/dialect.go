package sqlite

import (
	"fmt"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqlite/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

const updateVerb = "UPDATE OR ABORT"

type dialect struct{}

func (dialect) Syntax() *sqltext.Syntax { return &grammar.Syntax }

func (dialect) Parse(sql string) (*engine.Statement, error) { return grammar.Parse(sql) }

func (dialect) Quote(name string) string { return quote(name) }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteList(names []string) string { return engine.QuoteList(dialect{}, names) }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func qualified(name string) string { return quote(mainSchema) + "." + quote(name) }

func fold(name string) string { return policy.CaseASCII.Fold(name) }

func (dialect) Mask(style policy.Style, column engine.Column, key string) string {
	name := quote(column.Name)
	switch style {
	case policy.Hash:
		return fmt.Sprintf("%s(%s, %s)", hashFunction, key, name)
	case policy.Last4:
		return fmt.Sprintf("CASE WHEN length(CAST(%[1]s AS TEXT)) > 4 THEN '***' || substr(CAST(%[1]s AS TEXT), -4) "+
			"WHEN %[1]s IS NOT NULL THEN '***' END", name)
	default:
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN '***' END", name)
	}
}

// Fence relies on two rules of the planner: it never flattens a subquery with OFFSET, and never pushes a
// predicate into one with LIMIT.
func (dialect) Fence(query string) string { return "SELECT * FROM (" + query + ") LIMIT -1 OFFSET 0" }

func (dialect) Rename(query string, columns []string) string {
	return "WITH drawbridge_view (" + quoteList(columns) + ") AS (" + query + ") SELECT * FROM drawbridge_view"
}

func (dialect) Literal(column engine.Column, value string) string {
	return fmt.Sprintf("%s(%s, %d)", literalFunction, value, affinityOf(column.Type))
}

func (dialect) DigestOf(texts []string) string {
	return hashFunction + "('', concat_ws(',', " + strings.Join(texts, ", ") + "))"
}

func (dialect) KeyIn(columns []string, rows [][]string) string {
	if len(rows) == 0 {
		return "0"
	}
	if len(columns) > 1 {
		// With VALUES straight after IN, the planner uses no index.
		return "(" + strings.Join(columns, ", ") + ") IN (SELECT * FROM (" + engine.Values(rows) + "))"
	}
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row[0]
	}
	return columns[0] + " IN (" + strings.Join(values, ", ") + ")"
}

// Lock adds nothing: a transaction holds the whole file's write lock from its start.
func (dialect) Lock() (hint, clause string) { return "", "" }

func (dialect) UpdateVerb() string { return updateVerb }

func (dialect) MaxArgs() int { return 32766 }
