package mssql

import (
	"fmt"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// maxArgs leaves room, below the server's 2100, for the parameters of the batch around a statement.
const maxArgs = 2090

type dialect struct{}

var syntax = sqltext.Syntax{
	NameQuotes: `["`, StringQuotes: "'", NestedComments: true, LineEnds: "\n",
	Variables: "@?", Placeholder: placeholder, Standin: "?",
}

func placeholder(n int) string { return "@p" + strconv.Itoa(n) }

func (dialect) Syntax() *sqltext.Syntax { return &syntax }

func (dialect) Parse(sql string) (*engine.Statement, error) { return tsql.Parse(sql) }

func (dialect) Quote(name string) string { return tsql.Quote(name) }

func (dialect) UpdateVerb() string { return "UPDATE" }

func (dialect) MaxArgs() int { return maxArgs }

func (dialect) Lock() (hint, clause string) { return " WITH (UPDLOCK, HOLDLOCK)", "" }

// Fence relies on TOP, below which the optimiser moves no predicate.
func (dialect) Fence(query string) string {
	return "SELECT TOP (9223372036854775807) * FROM (" + query + ") AS [fenced]"
}

func (d dialect) Rename(query string, columns []string) string {
	return "SELECT * FROM (" + query + ") AS [renamed] (" + engine.QuoteList(d, columns) + ")"
}

func (dialect) Mask(style policy.Style, column engine.Column, key string) string {
	name := tsql.Quote(column.Name)
	masked, text := "N'***'", asText(column, name)
	switch style {
	case policy.Last4:
		// LEN alone would not count spaces at the end.
		last4 := "CAST(RIGHT(" + text + ", 4) AS nvarchar(8))"
		masked = "CASE WHEN LEN(" + text + " + N'.') > 5 THEN N'***' + " + last4 + " ELSE N'***' END"
	case policy.Hash:
		key = "CAST(" + maskKeyMark + key + " AS nvarchar(max))"
		digest := fmt.Sprintf("CAST(HASHBYTES('SHA2_256', %s + %s) AS binary(16))", key, text)
		masked = "LOWER(RIGHT(REPLACE(CAST(CAST(" + digest + " AS uniqueidentifier) AS varchar(36)), '-', ''), 16))"
	case policy.Redact:
	}
	return "CASE WHEN " + name + " IS NOT NULL THEN " + masked + " END"
}

func (dialect) DigestOf(texts []string) string {
	joined := "CONCAT(CAST(N'' AS nvarchar(max)), " + strings.Join(texts, ", N',', ") + ")"
	return "CAST(CAST(CAST(HASHBYTES('SHA2_256', " + joined + ") AS binary(16)) AS uniqueidentifier) AS varchar(36))"
}

// plainKeys is how many keys are written as a list. The server compiles a long one badly, and a join well.
const plainKeys = 200

func (dialect) KeyIn(columns []string, rows [][]string) string {
	equal := func(row []string) string {
		terms := make([]string, len(columns))
		for i, column := range columns {
			terms[i] = column + " = " + row[i]
		}
		return strings.Join(terms, " AND ")
	}
	switch {
	case len(rows) == 0:
		return "1 = 0"
	// The server rewrites IN as ORs, which would repeat an expression, such as a row's digest, for each key.
	case len(rows) > plainKeys, strings.HasSuffix(columns[0], ")"):
		names := make([]string, len(columns))
		for i := range names {
			names[i] = "[" + keyColumn + strconv.Itoa(i) + "]"
		}
		keys := "(" + engine.Values(rows) + ") AS [drawbridge: keys] (" + strings.Join(names, ", ") + ")"
		return "EXISTS (SELECT 1 FROM " + keys + " WHERE " + equal(names) + ")"
	}
	terms := make([]string, len(rows))
	for i, row := range rows {
		terms[i] = row[0]
		if len(columns) > 1 {
			terms[i] = equal(row)
		}
	}
	if len(columns) == 1 {
		return columns[0] + " IN (" + strings.Join(terms, ", ") + ")"
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}
