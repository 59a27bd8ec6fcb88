package guard

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// The functions here tell from a text's tokens which columns it may read. When in doubt, they say that it does.

// rowNumberNames are other names for an integer key.
var rowNumberNames = []string{"rowid", "_rowid_", "oid", "_rowid"}

func isName(token sqltext.Token) bool {
	return token.Class == sqltext.Word || token.Class == sqltext.Quoted
}

func isNamed(token sqltext.Token, name string) bool {
	return isName(token) && sameName(token.Name(), name)
}

// shortestCutName is the fewest bytes that PostgreSQL keeps when it truncates a long name.
const shortestCutName = 60

// sameName reports whether the server may take what is written for the name.
func sameName(written, name string) bool {
	if len(name) >= shortestCutName && len(written) > len(name) {
		written = written[:len(name)]
	}
	return strings.EqualFold(written, name)
}

// mentions reports whether some token may be the name.
func mentions(tokens sqltext.Tokens, name string) bool {
	for i, token := range tokens {
		switch {
		case isNamed(token, name), collatesAs(token, name), token.Class == sqltext.Escaped, quotesName(tokens, i, name):
			return true
		case token.Class == sqltext.Number && strings.EqualFold(token.Text+tokens.At(i+1).Text, name):
			return true // MySQL's bare names can start with a digit
		}
	}
	return false
}

// quotesName reports whether a string stands for the name. SQLite takes t.'name', x IN 'name' and
// USING ('name'), and MySQL "name" under ANSI_QUOTES.
func quotesName(tokens sqltext.Tokens, i int, name string) bool {
	if tokens[i].Class != sqltext.String || !strings.EqualFold(tokens[i].Name(), name) {
		return false
	}
	first := i
	for tokens.At(first-1).Is(",") && i-first < 2*widestJoin {
		first -= 2
	}
	inUsing := tokens.At(first-1).Is(",") || tokens.At(first-1).Is("(") && tokens.At(first-2).Is("using")
	return inUsing || tokens.At(i-1).IsAny(".", "in") || tokens[i].Text[0] == '"'
}

// widestJoin bounds the search back through a list. A longer one is taken for a USING.
const widestJoin = 64

// Mentions reports whether SQL may name one of the columns.
func Mentions(syntax *sqltext.Syntax, sql string, columns []string) bool {
	if len(columns) == 0 {
		return false
	}
	tokens, err := syntax.ScanStored(sql)
	return err != nil || slices.ContainsFunc(columns, func(column string) bool { return mentions(tokens, column) })
}

// exposedName is what the text qualifies the relation's columns with.
func exposedName(ref engine.RelationRef) string { return cmp.Or(ref.Alias, ref.Name.Object) }

// namesColumn reports whether a name that passes the test stands alone or after the qualifier.
func (t *text) namesColumn(qualifier string, test func(name string) bool) bool {
	for i, token := range t.tokens {
		before := t.tokens.At(i - 1)
		isType := before.Is(":") && t.tokens.At(i-2).Is(":")
		ofRelation := !before.Is(".") || isNamed(t.tokens.At(i-2), qualifier)
		if isName(token) && !before.Is("as") && !isType && ofRelation && test(token.Name()) {
			return true
		}
	}
	return false
}

// readsShielded reports whether the text may read a shielded column of the relation, by name or with its row.
func (t *text) readsShielded(ref engine.RelationRef, relation *engine.Relation, shields *ShieldSet) bool {
	if shields == nil || len(shields.columns) == 0 {
		return false
	}
	name := exposedName(ref)
	declared := 0
	for _, other := range t.Relations {
		for _, written := range []string{other.Alias, other.Name.Object} {
			if strings.EqualFold(written, name) {
				declared++
			}
		}
	}
	return t.readsAll || len(t.tokens) == 0 || readsColumns(t.tokens, relation, shields) || renamesJoin(t.tokens) ||
		rowUses(t.tokens, name, relation) > declared
}

// renamesJoin looks for "(a JOIN b) alias", whose alias stands for the whole rows of both.
func renamesJoin(tokens sqltext.Tokens) bool {
	for i, token := range tokens {
		if !token.Is("(") || tokens.At(i+1).IsAny("select", "with") {
			continue
		}
		joins := false
		for end, inner := range level(tokens[i+1:]) {
			joins = joins || inner.Is("join")
			if inner.Text != "" || !joins {
				continue
			}
			for end += i + 1; tokens.At(end).Is(")"); {
				end++
			}
			if isName(tokens.At(end)) && !tokens.At(end).IsAny(afterFromItem...) {
				return true
			}
		}
	}
	return false
}

var afterFromItem = []string{
	"join", "left", "right", "full", "inner", "cross", "on", "using", "where", "group", "order", "having",
	"limit", "offset", "union", "except", "intersect", "into", "window",
}

// readsColumns looks for a shielded column's name, and for what reads columns without naming them.
func readsColumns(tokens sqltext.Tokens, relation *engine.Relation, shields *ShieldSet) bool {
	mentioned := func(name string) bool { return mentions(tokens, name) }
	for column := range shields.columns {
		isKey := slices.Contains(relation.Key, column)
		if mentioned(column) || isKey && slices.ContainsFunc(rowNumberNames, mentioned) {
			return true
		}
	}
	for i, token := range tokens {
		before, next := tokens.At(i-1), tokens.At(i+1)
		counts := before.Is("(") && tokens.At(i-2).IsAny("count", "count_big")
		star := token.Is("*") && !counts && (before.IsAny("select", "distinct", "all", "returning", ",", ".", "(") ||
			next.Text == "" || next.IsAny("from", "into", ",", ";", ")"))
		if star || token.IsAny("natural", "pivot", "unpivot") || readsUnnamed(tokens, i) {
			return true
		}
	}
	return false
}

// rowUses counts the places where a name stands for a table or its whole row. For syntax that always reads the
// whole row, it returns len(tokens), which is more than the times that the text can declare the name.
func rowUses(tokens sqltext.Tokens, name string, relation *engine.Relation) (uses int) {
	for i, token := range tokens {
		if !isNamed(token, name) && !quotesName(tokens, i, name) {
			continue
		}
		before, next := tokens.At(i-1), tokens.At(i+1)
		if before.Is(".") {
			before = tokens.At(i - 3)
		}
		switch {
		case next.Is("%") && tokens.At(i+2).IsAny("rowtype", "type"):
		case next.Is("."):
			column := tokens.At(i + 2).Name()
			if relation.Column(column) == nil && !slices.Contains(rowNumberNames, strings.ToLower(column)) {
				return len(tokens) // row.function
			}
		case before.IsAny("table", "in", "only"), next.Is("(") && !before.Is("into"):
			return len(tokens)
		case before.Is("return") && next.Is(";") && token.IsAny("new", "old"): // a trigger hands its row back
		default:
			uses++
		}
	}
	return uses
}
