package mysql

import (
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// In strict mode an UPDATE or DELETE fails where a SELECT only warns, as for code = 7 on the text '7-B'. Sessions are
// strict whatever the server's own sql_mode, and a query that is Strict fails on its warnings.

// withConditionEvaluated repeats a query's WHERE in a form that is always true and that no index serves. A SELECT
// that looks up active = 'true' in an index converts the text silently, and never evaluates the condition.
func (d *dialect) withConditionEvaluated(query engine.Query) engine.Query {
	tokens, _ := grammar.Syntax.Scan(query.SQL, statementLimits) // bind reports the error
	c := sqltext.NewCursor(tokens, sqltext.Token{})
	first := c.Find(0, len(tokens), "where") + 1
	end := c.Find(first, len(tokens), "group", "having", "order", "limit", "for", "union", ";")
	before, inside := countPlaceholders(tokens[:min(first, end)]), countPlaceholders(tokens[min(first, end):end])
	if first >= end || before+inside > len(query.Args) {
		return query
	}
	span := c.Span(first, end)
	condition := "(" + query.SQL[tokens[first-1].End:span.End] + "\n)"
	query.SQL = query.SQL[:tokens[first-1].End] + " " + condition + " AND (" + condition + " IS TRUE) < 2" +
		query.SQL[span.End:]
	query.Args = slices.Concat(query.Args[:before+inside], query.Args[before:])
	return query
}

func countPlaceholders(tokens []sqltext.Token) (count int) {
	for _, t := range tokens {
		if t.Text == "?" {
			count++
		}
	}
	return count
}

// isHarmlessWarning holds for the warnings that say nothing of which rows a statement chose: deprecated syntax,
// a literal too long to print, an index that the planner could not use, and ignored hints.
func isHarmlessWarning(code string) bool {
	number, _ := strconv.Atoi(code)
	return slices.Contains([]int{1287, 1681, 1301, 1739, 3170, 3126, 3128}, number)
}

// checkWarnings fails where the last statement had a warning that strict mode makes an error in an UPDATE or DELETE.
func (c *conn) checkWarnings() error {
	warnings, err := c.fetch(statement{sql: "SHOW WARNINGS"})
	for _, warning := range warnings.rows {
		if level, code, message := warning[0], warning[1], warning[2]; level != "Note" && !isHarmlessWarning(code) {
			problem, _, _ := strings.Cut(message, "'") // the value may be from a row that the client cannot see
			return fault.New(fault.Database, "%s", strings.TrimRight(problem, ": ")).
				WithHint("Give each value the type of its column: '7' for a text column, and 7 or TRUE for a number.")
		}
	}
	return err
}
