package guard

import (
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// The statements of a Modification. Rows are named by their identities: the literals of their key or, in a table
// without one, a digest of their contents, which other rows may share.

// Target returns the table or view that is written.
func (m *Modification) Target() *Target { return m.target }

// Fingerprint changes when the statement would, as after a change of shields.
func (m *Modification) Fingerprint() string { return fmt.Sprint(m.from, m.where, m.assignments) }

// statement binds SQL. Its end, which holds only literals, is not searched for markers.
func (m *Modification) statement(sql, end string, strict bool) (Statement, error) {
	query, err := bind(m.dialect.Syntax(), sql, m.parameters)
	if err != nil {
		return Statement{}, err
	}
	query.SQL, query.Strict = query.SQL+end, strict
	return Statement{Decision: m.Decision, query: query}, nil
}

func (m *Modification) table() string { return engine.Qualified(m.dialect, m.target.Object) }

func (m *Modification) literals(columns []string) []string {
	return engine.Literals(m.dialect, m.target.Relation, columns)
}

func (m *Modification) allLiterals() []string {
	names := make([]string, len(m.target.Columns))
	for i, column := range m.target.Columns {
		names[i] = column.Name
	}
	return m.literals(names)
}

func (m *Modification) identity() []string {
	if len(m.target.Key) > 0 {
		return engine.QuoteAll(m.dialect, m.target.Key)
	}
	return []string{engine.RowDigest(m.dialect, m.allLiterals())}
}

func whereClause(conditions ...string) string {
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

// Indirect reports whether the rows must be chosen with Keys before Images can read them.
func (m *Modification) Indirect() bool { return m.target.Shields != nil }

// Keys selects the keys of the chosen rows. The client's condition runs on the shielded table, and so learns nothing.
func (m *Modification) Keys() (Statement, error) {
	key := m.target.Key
	if len(key) == 0 || m.target.Shields.onAny(m.target.Relation, key) {
		return Statement{}, fault.New(fault.Refused,
			"%s is shielded and has no key that you can see, so its rows cannot be changed", m.target.Name)
	}
	return m.statement("SELECT "+strings.Join(m.literals(key), ", ")+" FROM "+m.from+whereClause(m.where), "", true)
}

// Images selects the literals of the chosen rows: of every column, then of the new values of the foreseen columns,
// and last, if the table has no key, the row's identity. keys is the result of Keys, where that is needed.
func (m *Modification) Images(foreseen []string, keys [][]string, lock bool) (Statement, error) {
	list := m.allLiterals()
	for _, name := range foreseen {
		at := slices.IndexFunc(m.assignments, func(a Assignment) bool { return a.Column == name })
		list = append(list, m.dialect.Literal(*m.target.Column(name), m.assignments[at].Value))
	}
	if len(m.target.Key) == 0 {
		list = append(list, m.identity()...)
	}
	var hint, clause string
	if lock && m.target.Object.Kind == policy.Table {
		hint, clause = m.dialect.Lock()
	}
	sql := "SELECT " + strings.Join(list, ", ") + " FROM " + m.table() + " " + hint
	if !m.Indirect() {
		return m.statement(sql+whereClause(m.where), " "+clause, true)
	}
	return m.statement(sql, whereClause(m.keyCondition(keys), m.filter())+" "+clause, true)
}

func (m *Modification) keyCondition(identities [][]string) string {
	return "(" + m.dialect.KeyIn(m.identity(), identities) + ")"
}

func (m *Modification) filter() string {
	if !m.target.Shields.Filters() {
		return ""
	}
	return m.target.Shields.Predicate
}

// AllRows selects 1 for each row of the table that the client may see.
func (m *Modification) AllRows() (Statement, error) {
	return m.statement("SELECT 1 FROM "+m.table()+whereClause(m.filter()), "", false)
}

// forRows ends a statement so that it takes only these rows. A key spares the condition a second evaluation. Without
// one, the condition still chooses among equal rows, and lets an index serve.
func (m *Modification) forRows(sql string, identities [][]string, strict bool) (Statement, error) {
	if sql += " WHERE "; len(m.target.Key) == 0 && m.where != "" {
		sql += m.where + " AND "
	}
	return m.statement(sql, m.keyCondition(identities), strict)
}

// Sample selects these columns of some rows as the client sees them, then the value of each computed assignment.
func (m *Modification) Sample(columns []string, identities [][]string) (Statement, error) {
	list := engine.QuoteAll(m.dialect, columns)
	for _, assignment := range m.assignments {
		if assignment.Computed {
			list = append(list, assignment.Value)
		}
	}
	return m.forRows("SELECT "+strings.Join(list, ", ")+" FROM "+m.from, identities, true)
}

// Apply updates or deletes these rows.
func (m *Modification) Apply(identities [][]string) (Statement, error) {
	if m.target.action == policy.Delete {
		return m.forRows("DELETE FROM "+m.table(), identities, false)
	}
	return m.forRows(m.dialect.UpdateVerb()+" "+m.table()+" SET "+SetList(m.dialect, m.assignments), identities, false)
}

// SetList renders what follows SET.
func SetList(dialect engine.Dialect, assignments []Assignment) string {
	parts := make([]string, len(assignments))
	for i, assignment := range assignments {
		parts[i] = dialect.Quote(assignment.Column) + " = " + assignment.Value
	}
	return strings.Join(parts, ", ")
}
