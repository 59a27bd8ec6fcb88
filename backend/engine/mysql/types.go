package mysql

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// The driver does not pass on two things that MariaDB says about a result's columns: that a text is JSON, and that a
// BIT comes as digits. Both are worked out from all that goes by a column's name: the columns of the tables that the
// session has resolved, and the aliases in the query and in its views.

var givesJSON = grammar.NameSet(`
	json_array json_array_append json_array_insert json_array_intersect json_arrayagg json_compact
	json_detailed json_extract json_insert json_key_value json_keys json_loose json_merge json_merge_patch
	json_merge_preserve json_normalize json_object json_object_filter_keys json_object_to_array json_objectagg
	json_pretty json_query json_remove json_replace json_search json_set`)

// nameSources has, for each name in lower case, what it may stand for: another name, or one of the values below.
type nameSources map[string][]string

const (
	jsonValue     = "\x00json"
	storedValue   = "\x00stored" // a table's column that is not JSON
	computedValue = "\x00computed"
)

func (s *session) nameSources(sql string) nameSources {
	sources := nameSources{}
	sources.addAliases(sql)
	for _, e := range s.cache.Used() {
		if e.relation != nil {
			sources.addRelation(e.relation)
		}
	}
	return sources
}

// digitReader tells whether a BIT value whose bytes are all digits is that number. MariaDB sends a column as bits,
// and some expressions, such as a subquery, as digits.
func (s *session) digitReader(sql string) func(column string, value []byte) (bool, error) {
	var sources nameSources
	return func(column string, value []byte) (bool, error) {
		if sources == nil {
			sources = s.nameSources(sql)
		}
		if sources.isOnly(storedValue, strings.ToLower(column), map[string]bool{}) {
			return false, nil
		}
		if s.usesAny(func(e *entry) bool { return e.mayGiveBits(value) }) {
			return false, fault.New(fault.Refused, "MariaDB sends the BIT value of %s ambiguously", column).
				WithHint("Add + 0 to that expression.")
		}
		return true, nil
	}
}

// mayGiveBits reports whether the entry has a BIT type of which the bytes are a value.
func (e *entry) mayGiveBits(value []byte) bool {
	if e.relation == nil {
		return e.returnsBit
	}
	return slices.ContainsFunc(e.relation.Columns, func(column engine.Column) bool {
		var width int
		_, err := fmt.Sscanf(column.Type, "bit(%d)", &width)
		return err == nil && len(value) == (width+7)/8 && bits.Len8(value[0]) <= (width-1)%8+1
	})
}

// markJSON sets the kind of the JSON columns among those of a query. Where that is not certain, JSON arrives as a
// string, which loses nothing.
func (s *session) markJSON(columns []resultColumn, sql string) {
	mayBeJSON := func(e *entry) bool { return e.mayBeJSON }
	if !s.server.mariaDB || !s.usesAny(mayBeJSON) && !containsFold(sql, "json_") {
		return
	}
	sources := s.nameSources(sql)
	for i, column := range columns {
		function, _, isCall := strings.Cut(column.name, "(") // the server names a column after its expression
		isJSON := isCall && givesJSON(function) ||
			sources.isOnly(jsonValue, strings.ToLower(column.name), map[string]bool{})
		if isJSON && column.kind == engine.TextCell {
			columns[i].kind = engine.JSONCell
		}
	}
}

func (n nameSources) add(name, source string) {
	if name = strings.ToLower(name); name != source && !slices.Contains(n[name], source) {
		n[name] = append(n[name], source)
	}
}

// isOnly reports whether a name stands for nothing but that value.
func (n nameSources) isOnly(value, name string, known map[string]bool) bool {
	if verdict, seen := known[name]; seen {
		return verdict
	}
	known[name] = false // which ends a circle of aliases
	isOther := func(source string) bool { return !n.isOnly(value, source, known) }
	known[name] = name == value || len(n[name]) > 0 && !slices.ContainsFunc(n[name], isOther)
	return known[name]
}

func (n nameSources) addRelation(relation *engine.Relation) {
	if relation.Definition != nil {
		n.addAliases(relation.Definition.Text)
		return
	}
	for _, column := range relation.Columns {
		if column.Class == engine.JSONClass {
			n.add(column.Name, jsonValue)
		} else {
			n.add(column.Name, storedValue)
		}
	}
}

// addAliases reads every select list of a text.
func (n nameSources) addAliases(sql string) {
	tokens, _ := grammar.Syntax.Scan(sql, statementLimits)
	c := sqltext.NewCursor(tokens, sqltext.Token{})
	for i := range tokens {
		if !tokens[i].Is("select") {
			continue
		}
		for end := i; end == i || c.At(end).Is(","); {
			first := end + 1
			end = itemEnd(&c, first)
			if last := end - 1; last > first && isName(c.At(last)) && !c.At(last-1).Is(".") {
				if c.At(last - 1).Is("as") {
					last--
				}
				n.add(c.At(end-1).Name(), sourceOf(&c, first, last))
			}
		}
	}
}

func itemEnd(c *sqltext.Cursor[sqltext.Token], first int) int {
	return c.Find(first, len(c.Tokens), ",", ")", "from", "union", "limit", "select")
}

func isName(t *sqltext.Token) bool { return t.Class == sqltext.Word || t.Class == sqltext.Quoted }

// sourceOf judges the expression from token first up to end.
func sourceOf(c *sqltext.Cursor[sqltext.Token], first, end int) string {
	first = c.SkipAny(first, "distinct", "all")
	for c.At(first + 1).Is(".") {
		first += 2
	}
	switch start := c.At(first); {
	case first+1 == end && isName(start):
		return strings.ToLower(start.Name())
	case givesJSON(start.Text) && c.After(first+1) == end:
		return jsonValue
	case c.SeesAt(first, "(", "select") && c.After(first) == end:
		return sourceOf(c, first+2, itemEnd(c, first+2))
	}
	return computedValue
}
