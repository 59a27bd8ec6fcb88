package grammar

import (
	"slices"
	"strings"

	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// Marino is shown a plain form of the tokens, never the text itself. So its lexer cannot differ from the
// server's, and syntax that it lacks but that names nothing (collations, types, MariaDB's clauses) is no obstacle.
const (
	plainName     = "`n`"
	plainFunction = "f"
)

// replace shows the grammar one text in place of the tokens from first to end.
func (r *reader) replace(first, end int, plain string) {
	for i := first; i < min(end, len(r.Tokens)); i++ {
		r.Tokens[i].plain, plain = plain, " "
	}
}

// wrap replaces a pair of parentheses.
func (r *reader) wrap(open int, opening, closing string) {
	r.Tokens[open].plain = opening
	r.Tokens[r.Closer(open)].plain = closing
}

// simplify replaces the construct that starts at i, if it is one that marino lacks.
func (r *reader) simplify(i, end int) {
	t, next := r.At(i), r.At(i+1)
	if t.Class != sqltext.Word || t.plain != "" {
		return
	}
	isLiteral := next.Class == sqltext.String || next.Class == sqltext.Number
	switch {
	case t.Is("collate"), t.IsAny("respect", "ignore") && next.Is("nulls"),
		t.Is("escape") && next.Class == sqltext.String:
		r.replace(i, i+2, " ")
	case t.Is("escape") && (next.IsAny("(", "char") || next.Class == sqltext.Number || next.Text == "?"):
		r.replace(i, i+1, "=")
	case t.Is("inner") && r.At(i-1).Is("natural"):
		r.replace(i, i+1, " ")
	case t.IsAny("like", "rlike", "regexp") && !r.At(i-1).IsAny("not", "sounds"):
		r.replace(i, i+1, "=")
	case t.Is("not") && next.IsAny("like", "rlike", "regexp"):
		r.replace(i, i+2, "=")
	case t.Is("member") && next.Is("of"):
		r.replace(i, i+2, "=")
	case t.Text[0] == '_' && (isLiteral || next.IsAny("x", "b")),
		t.IsAny("x", "b", "n") && isLiteral && next.Start == t.End:
		r.replace(i, i+1, " ")
	case t.IsAny("rollup", "cube") && next.Is("("):
		r.replace(i, i+1, plainFunction)
	case t.Is("over"):
		r.replace(i, i+1, "+ sum(1) OVER")
	case r.SeesAt(i, "within", "group", "("):
		r.replace(i, i+2, "+ sum(1) OVER")
	case t.Is("values") && next.Is("(") && r.startsTableOfValues(i, end):
		for row := i + 1; r.At(row).Is("("); row = r.After(row) + 1 {
			if r.wrap(row, "ROW(", ")"); !r.At(r.After(row)).Is(",") {
				break
			}
		}
	case t.Is("limit") && r.stored:
		r.replaceCounts(i)
	case t.Is("offset") && r.At(i+2).IsAny("row", "rows"):
		r.replace(i, i+3, " ")
	case r.SeesAt(i, "with", "ties"):
		r.replace(i, i+2, "ONLY")
	case r.SeesAt(i, "rows", "examined"):
		if r.replace(i, i+3, " "); r.At(i - 1).Is("limit") {
			r.replace(i, i+1, "1")
		}
	case t.Is("row") && (r.At(i-1).Is("current") || next.IsAny("only", "with")):
	case isReservedByGrammarOnly(t) && !next.Is("(") && !r.startsWindows(i):
		r.replace(i, i+1, plainName)
	}
}

// replaceCounts hides the variables that a LIMIT may hold in a routine.
func (r *reader) replaceCounts(limit int) {
	for i := limit + 1; i <= limit+3; i += 2 {
		if r.At(i).isName() && !r.At(i).Is("rows") {
			r.replace(i, i+1, "1")
		}
		if !r.At(i+1).IsAny(",", "offset") {
			return
		}
	}
}

func (r *reader) startsTableOfValues(i, end int) bool {
	if r.At(i - 1).Is("(") {
		return r.isRowList(i+1, end)
	}
	return i == 0 || r.At(i-1).IsAny("union", "all", "distinct", "except", "intersect")
}

// isRowList tells MariaDB's (VALUES (1), (2)) from the VALUES(column) of an upsert.
func (r *reader) isRowList(open, end int) bool {
	return r.Closer(open) != open+2 || !r.At(open+1).isName() || r.After(open) < end && r.At(r.After(open)).Is(",")
}

func (t *token) plainText() string {
	switch {
	case t.plain != "":
		return t.plain
	case t.Class == sqltext.String:
		return "'s'"
	case t.Class == sqltext.Number:
		return "1"
	case t.Class == sqltext.Variable && t.Text != "?":
		return "@v"
	case t.Class == sqltext.Quoted,
		t.Class == sqltext.Word && (t.key == "" || t.Text[0] > 'z' || t.Text[0] < 'A' || t.Text[0] == '_'):
		return plainName
	}
	return t.Text
}

// crossCheck has marino parse what the reader has read, and refuses when it sees a table that the reader did not.
func (r *reader) crossCheck(prefix string, first, end int) {
	if r.err != nil {
		return
	}
	if first > end { // the keyword that it should follow is missing
		r.unexpected(end)
		return
	}
	if r.backtracks(first, end) {
		r.fail(fault.New(fault.Refused, "the SQL nests subqueries in parentheses too deeply").
			WithHint("Flatten it, with CTEs for example."))
		return
	}
	var plain strings.Builder
	plain.Grow(len(prefix) + 5*(end-first))
	plain.WriteString(prefix)
	starts := make([]int, 0, end-first)
	for i := first; i < end; i++ {
		t, before := r.At(i), r.At(i-1)
		touches := t.Class == sqltext.Symbol && before.Class == sqltext.Symbol && before.End == t.Start
		isOperator := touches && strings.Contains("<=> >= <> != := || && << ->>", before.Text+t.Text)
		if !isOperator && (t.plainText() != "(" || !before.isName()) {
			plain.WriteByte(' ')
		}
		starts = append(starts, plain.Len())
		plain.WriteString(t.plainText())
	}
	tokenAt := func(offset int) int {
		n, exact := slices.BinarySearch(starts, offset)
		if !exact && offset < plain.Len() {
			n--
		}
		return first + max(n, 0)
	}
	verdict := parseWithMarino(plain.String())
	if !verdict.accepts {
		r.unexpected(tokenAt(verdict.errorAt))
	} else if slices.ContainsFunc(verdict.tablesAt, func(offset int) bool { return !r.At(tokenAt(offset)).table }) {
		r.fail(fault.New(fault.Refused, "the tables of this statement cannot be told for certain").
			WithHint("Rephrase it with plain joins."))
	}
}

// backtracks reports whether marino might take too long. It reads a subquery again for each parenthesis directly
// around it, and the operand of INTERVAL twice, so nesting those multiplies its work.
func (r *reader) backtracks(first, end int) bool {
	const budget = 2_000_000                  // tokens read
	readings := append(make([]int, 0, 16), 1) // for each open parenthesis, how often a token in it may be read
	total, run, intervals := 0, 0, 0
	for i := first; i < end && total <= budget; i++ {
		t, times := r.At(i), readings[len(readings)-1]
		switch {
		case t.Is("("):
			if run++; r.At(i + 1).startsQuery() {
				times *= run
			}
			readings, intervals = append(readings, times<<intervals), 0
		case t.Is(")"):
			readings, run = readings[:max(len(readings)-1, 1)], 0
		case t.Is("interval"):
			intervals, run = intervals+1, 0
		case isTimeUnit(t):
			intervals, run = max(intervals-1, 0), 0
		default:
			run = 0
		}
		total += times << intervals
	}
	return total > budget
}
