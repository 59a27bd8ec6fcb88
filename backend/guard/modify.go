package guard

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// Assignment is one column of an update, and the SQL of its new value.
type Assignment struct {
	Column, Value string
	// Computed says that Value is an expression. Otherwise it is one :name marker.
	Computed bool
}

// Modification is an authorised update or delete. Its rows are first chosen, and then written by their keys, so it
// gives a statement for each step.
type Modification struct {
	Decision
	target     *Target
	dialect    engine.WriteDialect
	parameters Parameters
	// from stands for the target, with only what the client may see. It and the next two have the shields in place.
	from        string
	where       string // in parentheses; empty for every row
	assignments []Assignment
}

// Modify judges a write's condition and expressions as the read that they are. Each has passed Syntax.Clause.
func (g Guard) Modify(
	ctx context.Context, target *Target, where string, assignments []Assignment, parameters Parameters,
) (*Modification, error) {
	dialect, err := engine.Optional[engine.WriteDialect](g.Dialect)
	if err != nil {
		return nil, err
	}
	m := &Modification{target: target, dialect: dialect, assignments: slices.Clone(assignments)}
	a := g.resume(target.Decision)
	if m.Decision, err = a.conclude(a.modify(ctx, m, where, parameters)); err != nil {
		return nil, err
	}
	return m, nil
}

func (a *analysis) modify(ctx context.Context, m *Modification, where string, parameters Parameters) error {
	var sql strings.Builder
	add := func(before, part string) sqltext.Span {
		sql.WriteString(before + part)
		return sqltext.Span{Start: sql.Len() - len(part), End: sql.Len()}
	}
	sql.WriteString("SELECT 1")
	spans := map[int]sqltext.Span{}
	for i, assignment := range m.assignments {
		if assignment.Computed {
			spans[i] = add(", ", "("+assignment.Value+")")
		}
	}
	table, condition := add(" FROM ", engine.Qualified(a.Dialect, m.target.Object)), sqltext.Span{}
	if where != "" {
		condition = add(" WHERE ", "("+where+")")
	}
	t, err := a.parseRead(sql.String(), parameters)
	if known := fault.From(err); known != nil && known.Code == fault.Invalid && known.Hint.IsZero() {
		return known.WithHint("The position is in this statement, which chooses the rows: %s", sql.String())
	}
	if err != nil {
		return err
	}
	t.target, t.targetUnread = table, where == "" && len(spans) == 0
	if err := a.verdict(a.walk(ctx, t, origin{})); err != nil {
		return err
	}
	if t.readsShieldedTarget(m.target) {
		return fault.New(fault.Refused, "a write cannot read the hidden or masked columns of %s", m.target.Name).
			WithHint("Name only the columns that describe-table shows unmasked, and avoid * and whole rows.")
	}
	m.from, m.where = t.part(table), t.part(condition)
	for i, span := range spans {
		m.assignments[i].Value = t.part(span)
	}
	if m.parameters, err = a.withKey(ctx, parameters, false); err != nil {
		return err
	}
	return a.convertAssignments(ctx, m)
}

func (a *analysis) convertAssignments(ctx context.Context, m *Modification) error {
	if len(m.assignments) == 0 {
		return nil
	}
	var columns, values []string
	for _, assignment := range m.assignments {
		columns, values = append(columns, assignment.Column), append(values, assignment.Value)
	}
	query, err := bind(a.Dialect.Syntax(), a.selection(values, m.target.Relation), m.parameters)
	if err != nil {
		return err
	}
	return a.convert(ctx, engine.Insertion{
		Table: m.target.Relation, Columns: columns, Source: query.SQL, FromQuery: true, Args: query.Args,
	}, origin{})
}

// readsShieldedTarget is strictest with the expressions, which the UPDATE evaluates on the table itself. The
// where only ever runs on the derived table.
func (t *text) readsShieldedTarget(target *Target) bool {
	shields := target.Shields
	if shields == nil || len(shields.columns) == 0 {
		return false
	}
	expressions := slices.Clone(t.tokens[:t.tokenAt(t.target.Start)])
	for i, token := range expressions {
		// The table's name is its whole row, unless a column follows or it is a subquery's FROM item.
		isTable := token.Class != sqltext.Marker && sameName(token.Name(), target.Object.Name)
		if isTable && (token.Class != sqltext.String || expressions.At(i+1).Is(".")) &&
			(!expressions.At(i+1).Is(".") || target.Column(expressions.At(i+2).Name()) == nil) &&
			!slices.ContainsFunc(t.Relations, func(ref engine.RelationRef) bool { return ref.Span.End == token.End }) {
			return true
		}
	}
	for i, token := range t.tokens[:len(expressions)] {
		// A subquery's own tables have their shields in place.
		if token.Is("*") && t.tokens.At(i-1).Is("select") && t.tokens.At(i+1).Is("from") {
			expressions[i] = sqltext.Token{Class: sqltext.Number, Text: "1"}
		}
	}
	isShielded := func(name string) bool { return shields.onAny(target.Relation, []string{name}) }
	return readsColumns(expressions, target.Relation, shields) || t.namesColumn(target.Object.Name, isShielded)
}
