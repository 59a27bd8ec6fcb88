package postgres

import (
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

type dialect struct{}

func (dialect) Syntax() *sqltext.Syntax { return grammar.Syntax }

func (dialect) Quote(name string) string { return grammar.Quote(name) }

func (dialect) Parse(sql string) (*engine.Statement, error) { return grammar.Parse(sql) }

func (d dialect) Create(spec engine.CreateSpec) (*engine.Creation, error) {
	return grammar.Create(d, spec)
}

func (d dialect) Mask(style policy.Style, column engine.Column, key string) string {
	name := d.Quote(column.Name)
	text := "pg_catalog.concat(" + name + ")" // unlike a cast, this runs no user's code
	if column.Class == engine.TextClass {
		text = name + "::pg_catalog.text"
	}
	masked := "'***'::pg_catalog.text"
	switch style {
	case policy.Last4:
		masked = "CASE WHEN pg_catalog.length(" + text + ") OPERATOR(pg_catalog.>) 4 " +
			"THEN pg_catalog.concat('***', pg_catalog.right(" + text + ", 4)) ELSE '***' END"
	case policy.Hash:
		masked = hexDigest("pg_catalog.concat(CAST("+key+" AS pg_catalog.text), "+text+")", 16)
	case policy.Redact:
	}
	// IS NULL would look inside a composite value.
	return "CASE WHEN " + name + " IS DISTINCT FROM NULL THEN " + masked + " END"
}

func (dialect) DigestOf(texts []string) string {
	return hexDigest("pg_catalog.concat_ws(',', "+strings.Join(texts, ", ")+")", 32)
}

// hexDigest renders the first digits of a text's SHA-256.
func hexDigest(text string, digits int) string {
	hash := "pg_catalog.sha256(pg_catalog.convert_to(" + text + ", 'UTF8'))"
	return "pg_catalog.left(pg_catalog.encode(" + hash + ", 'hex'), " + strconv.Itoa(digits) + ")"
}

func (dialect) Fence(query string) string { return "SELECT * FROM (" + query + ") AS fenced OFFSET 0" }

func (d dialect) Rename(query string, columns []string) string {
	if len(columns) == 0 {
		return query
	}
	return "SELECT * FROM (" + query + ") AS renamed (" + strings.Join(engine.QuoteAll(d, columns), ", ") + ")"
}

func (dialect) Literal(column engine.Column, value string) string {
	typ, _ := literalType(column)
	return "pg_catalog.format('%L', CAST((" + value + ") AS " + typ + "))"
}

// literalType is the column's type, or else one without its length: a cast would cut a value short, where an
// assignment fails. The oid is zero for the column's own.
func literalType(column engine.Column) (string, oid.OID) {
	switch typ := column.Type; {
	case column.Class == engine.TextClass:
		return "pg_catalog.text", oid.Text
	case strings.HasPrefix(typ, "character(") || strings.HasPrefix(typ, "character varying"):
		return "pg_catalog.text[]", oid.TextArray
	case strings.HasPrefix(typ, "bit(") || strings.HasPrefix(typ, "bit varying("):
		return "pg_catalog.varbit" + typ[strings.IndexByte(typ, ')')+1:], oid.Varbit
	}
	return column.Type, 0
}

// KeyIn groups the rows by their first value, and the groups into chunks that a hashed IN tells apart. A list
// of row values would overflow the server's stack, and a flat OR would take quadratic time.
func (d dialect) KeyIn(columns []string, rows [][]string) string {
	const chunkSize = 200
	if len(rows) == 0 {
		return "false"
	}
	var firsts []string
	groups := map[string][][]string{}
	for _, row := range rows {
		if groups[row[0]] == nil {
			firsts = append(firsts, row[0])
		}
		groups[row[0]] = append(groups[row[0]], row[1:])
	}
	in := func(values []string) string { return columns[0] + " IN (" + strings.Join(values, ", ") + ")" }
	if len(columns) == 1 {
		return in(firsts)
	}
	var chunks []string
	for chunk := range slices.Chunk(firsts, chunkSize) {
		arms := make([]string, len(chunk))
		for i, first := range chunk {
			arms[i] = columns[0] + " = " + first + " AND " + d.KeyIn(columns[1:], groups[first])
		}
		if len(chunk) == 1 {
			chunks = append(chunks, arms[0])
		} else {
			chunks = append(chunks, in(chunk)+" AND ("+strings.Join(arms, " OR ")+") IS TRUE")
		}
	}
	return "(" + strings.Join(chunks, " OR ") + ")"
}

func (dialect) Lock() (hint, clause string) { return "", "FOR UPDATE" }

func (dialect) UpdateVerb() string { return "UPDATE" }

// MaxArgs leaves room below the protocol's 65,535 for the copies that bind makes.
func (dialect) MaxArgs() int { return 60_000 }
