package engine

import (
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// What every dialect renders and checks alike.

// QuoteList quotes identifiers with commas between them.
func QuoteList(d Dialect, names []string) string { return strings.Join(QuoteAll(d, names), ", ") }

// CreateTable renders the statement around its columns' definitions. key may be empty.
func CreateTable(d Dialect, table policy.Object, columns, key []string) string {
	elements := strings.Join(columns, ", ")
	if len(key) > 0 {
		elements += ", PRIMARY KEY (" + QuoteList(d, key) + ")"
	}
	return "CREATE TABLE " + Qualified(d, table) + " (" + elements + ")"
}

// ParseView reads the SQL of a new view.
func ParseView(d Dialect, sql string) (*Statement, error) {
	statement, err := d.Parse(sql)
	if err == nil && statement.Kind != ReadStatement {
		return nil, fault.New(fault.Refused, "a view must be one SELECT")
	}
	return statement, err
}

// CreatesAnother refuses a whole CREATE statement that is not of the object which its tool named.
func CreatesAnother(named policy.Object) error {
	return fault.New(fault.Refused, "the body creates something other than the %s %s", named.Kind, named)
}

// Literals renders the select list that gives the Literal of each of these columns.
func Literals(d WriteDialect, relation *Relation, columns []string) []string {
	list := make([]string, len(columns))
	for i, name := range columns {
		list[i] = d.Literal(*relation.Column(name), d.Quote(name))
	}
	return list
}
