package guard

import (
	"slices"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// defaults refuses DEFAULT(column) once a text's relations have led to a shielded column. MariaDB computes it from the
// table's own row, through any view or derived table, and a default can read other columns.
func (a *analysis) defaults(t *text, from origin) error {
	if !a.shieldsColumns || len(t.Relations) == 0 || t.resolved.Relations[0] == nil {
		return nil
	}
	err := t.scan(a.Dialect.Syntax())
	if callsDefault(t.tokens) {
		const problem = "a column's default may read a shielded column"
		refusal := fault.New(fault.Refused, "%s cannot be used here, as a default may read a hidden or masked column",
			from.subject("DEFAULT()")).WithHint("Write the value itself. describe-table shows it.")
		a.refuse(t.resolved.Relations[0].Object, policy.Select, problem, from, refusal)
	}
	return err
}

// callsDefault looks for DEFAULT and one name in parentheses. Anything more is the value of a declaration.
func callsDefault(tokens sqltext.Tokens) bool {
	for i, token := range tokens {
		if !token.Is("default") || !tokens.At(i+1).Is("(") || tokens.At(i+2).Is("select") && !tokens.At(i+3).Is(".") {
			continue
		}
		end := slices.IndexFunc(tokens[i+2:], func(t sqltext.Token) bool {
			return t.Class == sqltext.Symbol && !t.Is(".")
		})
		if end > 0 && tokens[i+2+end].Is(")") {
			return true
		}
	}
	return false
}
