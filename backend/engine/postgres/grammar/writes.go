package grammar

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
)

// ComparisonsWithLiterals returns the names in a text that compares a value of each type with a literal.
func ComparisonsWithLiterals(types []oid.OID) *engine.Names {
	w := &walker{}
	for _, typ := range types {
		w.mention(typ)
		w.operatorNamed("=", Argument{Type: typ}, Argument{Untyped: true, Literal: true})
	}
	return &w.names
}

// ReadSource reads the SELECT that gives a write its values, and says what is known of each of its columns. An
// Untyped one has the Type with which the server will find it, if that is certain.
func ReadSource(sql string, width int, parameters []oid.OID) (*engine.Names, []Argument, error) {
	parsed, err := parseOne(sql)
	if err != nil {
		return nil, nil, err
	}
	query := parsed.statements[0].GetSelectStmt()
	w := &walker{outermost: query}
	w.walk(parsed.tokens, parsed.statements[0])
	if w.err != nil {
		return nil, nil, refusalOf(w.err)
	}
	names, values := w.finish(), make([]Argument, width)
	if len(query.GetTargetList()) != width || slices.ContainsFunc(query.TargetList, expands) {
		return &names, values, nil
	}
	w.from = w.outermostFrom
	// To sort or group by a literal makes it text.
	sorts := query.DistinctClause != nil || query.GroupClause != nil || query.SortClause != nil ||
		query.WindowClause != nil ||
		slices.ContainsFunc(parsed.tokens, func(token sqltext.Token) bool { return token.Is("over") })
	for i, target := range query.TargetList {
		node := target.GetResTarget().GetVal()
		values[i] = w.argument(node)
		n := int(node.GetParamRef().GetNumber())
		switch {
		case values[i].Literal && !sorts:
			values[i].Type = oid.Unknown
		case 0 < n && n <= len(parameters) && (parameters[n-1] != oid.Unknown || usedOnce(parsed.tokens, n)):
			values[i].Type = parameters[n-1]
		}
	}
	return &names, values, nil
}

// expands reports whether an item of a select list is a star, which gives any number of columns.
func expands(target *ast.Node) bool {
	value := target.GetResTarget().GetVal()
	parts := slices.Concat(value.GetColumnRef().GetFields(), value.GetAIndirection().GetIndirection())
	return slices.ContainsFunc(parts, func(part *ast.Node) bool { return part.GetAStar() != nil })
}

// usedOnce reports whether a parameter has no other place from which it could take a type.
func usedOnce(tokens sqltext.Tokens, n int) bool {
	placeholder, uses := Syntax.Placeholder(n), 0
	for _, token := range tokens {
		if token.Text == placeholder {
			uses++
		}
	}
	return uses == 1
}
