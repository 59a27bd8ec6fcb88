package guard

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// restrictions copies simple comparisons of a column with constants, such as id = 2, from the enclosing WHERE into
// a filtered table's subquery. The optimiser cannot push them in itself, so without the copy no index would be used.
// None of them can raise an error that quotes a row, and the original stays where it was.
func (a *analysis) restrictions(
	t *text, ref engine.RelationRef, relation *engine.Relation, shields *ShieldSet,
) (conditions []string) {
	if ref.Place != engine.Bare && ref.Alias == "" {
		return nil
	}
	after := t.after(ref.Span)
	if after.At(0).Is("as") {
		after = after[1:]
	}
	if ref.Alias != "" && after.At(1).Is("(") {
		return nil // its columns are renamed
	}
	syntax := a.Dialect.Syntax()
	where, _ := whereOf(after)
	for _, conjunct := range conjuncts(where) {
		if conjunct.At(1).Is(".") && syntax.Means(conjunct[0], exposedName(ref)) {
			conjunct = conjunct[2:]
		}
		column := relation.Column(conjunct[0].Name())
		if column == nil || column.Invisible || column.Generated || shields.On(column.Name) != nil {
			continue
		}
		if relation.Definition != nil || !syntax.Means(conjunct[0], column.Name) ||
			!t.comparesWithConstants(conjunct[1:], column.Class) {
			continue
		}
		comparison := t.sql[conjunct[1].Start:conjunct[len(conjunct)-1].End]
		conditions = append(conditions, a.Dialect.Quote(column.Name)+" "+comparison)
	}
	return conditions
}

// whereOf finds the WHERE of the SELECT whose FROM the tokens start in, and returns what follows it.
func whereOf(from sqltext.Tokens) (rest sqltext.Tokens, found bool) {
	for i, token := range level(from) {
		if token.Is("where") && !from.At(i-1).Is(".") {
			return from[i+1:], true
		}
		if token.IsAny("select", "pivot", "unpivot") {
			break
		}
	}
	return nil, false
}

// conjuncts splits a condition at its ANDs. It gives none where an operator binds more loosely than they do.
func conjuncts(condition sqltext.Tokens) (parts []sqltext.Tokens) {
	var start int
	var between, ended bool
	for i, token := range level(condition) {
		switch {
		case token.IsAny("or", "xor", "|", "case"):
			return nil
		case ended:
		case token.Is("between"):
			between = true
		case token.Is("and") && between:
			between = false
		case token.Text == "",
			token.IsAny("and", "group", "order", "having", "limit", "offset", "fetch", "window", "option", "for"):
			part := condition[start:i]
			if part.At(0).Is("(") && !part.At(1).IsAny("select", "with", "values", "table") && enclosed(part) {
				parts = append(parts, conjuncts(part[1:len(part)-1])...)
			} else if len(part) > 2 {
				parts = append(parts, part)
			}
			start = i + 1
			ended = !token.Is("and")
		}
	}
	return parts
}

// enclosed reports whether the first token's parenthesis closes at the last.
func enclosed(tokens sqltext.Tokens) bool {
	for i, token := range level(tokens[1:]) {
		if token.Text == "" {
			return i == len(tokens)-2 && tokens[i+1].Is(")")
		}
	}
	return false
}

// comparesWithConstants reads "= c", "IN (c, ...)", "BETWEEN c AND c" and the like, where each constant is of
// the column's own class: otherwise the engine may convert the column, and quote a value that does not convert.
func (t *text) comparesWithConstants(tokens sqltext.Tokens, class engine.Class) bool {
	var shape strings.Builder
	for i, token := range tokens {
		next := tokens.At(i + 1)
		switch {
		case t.isConstant(token, class):
			shape.WriteByte('c')
		case token.Is("-") && next.Class == sqltext.Number,
			token.Is("n") && next.Class == sqltext.String && next.Start == token.End:
		case token.Class == sqltext.Symbol, token.IsAny("in", "between", "and"):
			shape.WriteString(strings.ToLower(token.Text))
		default:
			return false
		}
	}
	simple := []string{"=c", "<c", ">c", "<=c", ">=c", "betweencandc", "in(c)"}
	return slices.Contains(simple, strings.ReplaceAll(shape.String(), ",c", ""))
}

func (t *text) isConstant(token sqltext.Token, class engine.Class) bool {
	number, text := token.Class == sqltext.Number, token.Class == sqltext.String
	if token.Class == sqltext.Marker {
		switch t.parameters[token.Name()].(type) {
		case int64, engine.Decimal:
			number = true
		case string:
			text = true
		}
	}
	writtenAsText := class == engine.TextClass || class == engine.TimeClass || class == engine.UUIDClass
	return number && class == engine.NumberClass || text && writtenAsText
}
