package tsql

import (
	"strconv"

	"drawbridge/backend/engine/sqltext"
)

// Cap makes a query give no more than its first rows, where TOP can do that without changing their values.
// SET ROWCOUNT would not do: it also cuts short the statements inside the functions that a query calls.
func Cap(sql string, rows int) (capped string, ok bool) {
	tokens, err := lex(sql)
	if err != nil || !tokens.At(0).IsAny("SELECT", "WITH", ";") {
		return sql, false
	}
	at := -1
	for i := 0; i < len(tokens.Tokens); i = tokens.After(i) {
		switch t := tokens.At(i); {
		case t.Is("SELECT") && at < 0:
			at = i + 1
		case t.IsAny("SELECT", "UNION", "EXCEPT", "INTERSECT", "OFFSET", "FETCH", "PERCENT", "TIES", "INSERT", "UPDATE",
			"DELETE", "MERGE"),
			t.Is("FOR") && tokens.At(i+1).IsAny("XML", "JSON"):
			return sql, false
		}
	}
	if at < 0 {
		return sql, false
	}
	if tokens.At(at).IsAny("ALL", "DISTINCT") {
		at++
	}
	limit := strconv.Itoa(rows)
	if !tokens.At(at).Is("TOP") {
		return sql[:tokens.At(at).Start] + " TOP (" + limit + ") " + sql[tokens.At(at).Start:], true
	}
	own := tokens.At(at + 1)
	if tokens.Closer(at+1) == at+3 {
		own = tokens.At(at + 2)
	}
	count, err := strconv.Atoi(own.In(sql))
	if err != nil || count <= rows {
		return sql, err == nil
	}
	return sql[:own.Start] + limit + sql[own.End:], true
}

// SplitWith parts a query's WITH clause from the rest, since an INSERT goes between the two.
func SplitWith(sql string) (with, rest string) {
	at := 0
	_, err := read(sql, func(p *parser) {
		p.stored = true
		p.Index = p.SkipAny(0, ";")
		p.with()
		at = p.token().Start
	})
	if err != nil {
		return "", sql
	}
	return sql[:at], sql[at:]
}

// ReplaceVariables puts texts in the place of the variables that they are given for.
func ReplaceVariables(sql string, texts map[string]string) string {
	tokens, _ := lex(sql) // what cannot be read stays as it is
	var edits []sqltext.Edit
	for _, t := range tokens.Tokens {
		if with, found := texts[t.In(sql)]; found && t.class == variable {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: with})
		}
	}
	return sqltext.Splice(sql, sqltext.Whole(sql), edits)
}
