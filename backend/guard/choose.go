package guard

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// Choice is the client's part of an update or delete, with shields in place.
type Choice struct {
	// From stands for the target, with only what the client may see.
	From string
	// Unrestricted is all that follows FROM in a count of the rows that the client may see.
	Unrestricted string
	Where        string // in parentheses; empty for every row
	Expressions  []string
}

// Select renders a query of the chosen rows, as the client may see them.
func (c *Choice) Select(list []string) string {
	sql := "SELECT " + strings.Join(list, ", ") + " FROM " + c.From
	if c.Where != "" {
		sql += " WHERE " + c.Where
	}
	return sql
}

// Choose judges a write's where and expressions as the read that they are. Each has passed Syntax.Clause.
func (g *Guard) Choose(
	ctx context.Context, target *Target, where string, expressions []string, parameters Parameters,
) (*Choice, error) {
	var sql strings.Builder
	add := func(before, part string) sqltext.Span {
		sql.WriteString(before + part)
		return sqltext.Span{Start: sql.Len() - len(part), End: sql.Len()}
	}
	sql.WriteString("SELECT 1")
	spans := make([]sqltext.Span, len(expressions))
	for i, expression := range expressions {
		spans[i] = add(", ", "("+expression+")")
	}
	table, condition := add(" FROM ", engine.Qualified(g.dialect, target.Object)), sqltext.Span{}
	if where != "" {
		condition = add(" WHERE ", "("+where+")")
	}
	t, kind, err := g.parse(sql.String(), parameters)
	if err == nil {
		err = mustRead(kind)
	}
	if known := fault.From(err); known != nil && known.Code == fault.Invalid && known.Hint.IsZero() {
		return nil, known.WithHint("The position is in this statement, which chooses the rows: %s", sql.String())
	}
	if err != nil {
		return nil, err
	}
	t.target, t.targetUnread = table, where == "" && len(expressions) == 0
	if err := g.verdict(g.walk(ctx, t, origin{})); err != nil {
		return nil, err
	}
	if t.readsShieldedTarget(target) {
		return nil, fault.New(fault.Refused, "a write cannot read the hidden or masked columns of %s", target.Name).
			WithHint("Name only the columns that describe-table shows unmasked, and avoid * and whole rows.")
	}
	choice := &Choice{From: t.part(table), Where: t.part(condition)}
	if choice.Unrestricted = table.In(t.sql); target.Shields.Filters() {
		choice.Unrestricted += " WHERE " + target.Shields.Predicate
	}
	for _, span := range spans {
		choice.Expressions = append(choice.Expressions, t.part(span))
	}
	return choice, nil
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
	isShielded := func(name string) bool {
		column := target.Column(name)
		return column != nil && shields.On(column.Name) != nil
	}
	return readsColumns(expressions, target.Relation, shields) || t.namesColumn(target.Object.Name, isShielded)
}
