package tsql

import (
	"strconv"

	"drawbridge/backend/engine/sqltext"
)

// outermost returns the indexes of the tokens outside all parentheses.
func outermost(tokens []token) (indexes []int) {
	for i := 0; i < len(tokens); i = max(i, tokens[i].partner) + 1 {
		indexes = append(indexes, i)
	}
	return indexes
}

// Cap makes a query give no more than its first rows, where TOP can do that without changing their values.
// SET ROWCOUNT would not do: it also cuts short the statements inside the functions that a query calls.
func Cap(sql string, rows int) (capped string, ok bool) {
	tokens, err := lex(sql)
	if err != nil || !tokens[0].is("SELECT", "WITH", ";") {
		return sql, false
	}
	at := -1
	for _, i := range outermost(tokens) {
		switch t := tokens[i]; {
		case t.is("SELECT") && at < 0:
			at = i + 1
		case t.is("SELECT", "UNION", "EXCEPT", "INTERSECT", "OFFSET", "FETCH", "PERCENT", "TIES", "INSERT", "UPDATE", "DELETE", "MERGE"),
			t.is("FOR") && tokens[i+1].is("XML", "JSON"):
			return sql, false
		}
	}
	if at < 0 {
		return sql, false
	}
	if tokens[at].is("ALL", "DISTINCT") {
		at++
	}
	limit := strconv.Itoa(rows)
	if !tokens[at].is("TOP") {
		return sql[:tokens[at].Start] + " TOP (" + limit + ") " + sql[tokens[at].Start:], true
	}
	own := tokens[min(at+1, len(tokens)-1)]
	if own.partner == at+3 {
		own = tokens[at+2]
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
		for p.sees(";") {
			p.next()
		}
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
	for _, t := range tokens {
		if with, found := texts[t.In(sql)]; found && t.class == variable {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: with})
		}
	}
	return sqltext.Splice(sql, sqltext.Whole(sql), edits)
}
