package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// Read is an authorised read.
type Read struct {
	Statement
	text *text
}

// PlanOnly reports whether the statement gives its plan in place of its rows.
func (r Read) PlanOnly() bool { return r.text.explains || r.query.Explain != engine.NoPlan }

// Read judges a statement that must be one read. With explain, it authorises the statement's plan.
func (g Guard) Read(ctx context.Context, sql string, parameters Parameters, explain bool) (Read, error) {
	return g.analyse().read(ctx, sql, parameters, explain)
}

func (a *analysis) read(ctx context.Context, sql string, parameters Parameters, explain bool) (Read, error) {
	t, err := a.parseRead(sql, parameters)
	if err != nil {
		return Read{}, err
	}
	err = a.walk(ctx, t, origin{})
	span := sqltext.Whole(sql)
	if err == nil && t.explains && a.shielded {
		span.Start, err = t.afterExplain()
	}
	read := Read{text: t}
	if read.Decision, err = a.conclude(err); err != nil {
		return Read{}, err
	}
	planOnly := explain || t.explains
	if parameters, err = a.withKey(ctx, parameters, planOnly); err != nil {
		return Read{}, err
	}
	if read.query, err = bind(a.Dialect.Syntax(), t.part(span), parameters); err != nil {
		return Read{}, err
	}
	switch {
	case planOnly && a.shielded:
		read.query.Explain = engine.DiscreetPlan
	case explain && !t.explains:
		read.query.Explain = engine.FullPlan
	}
	return read, nil
}

// afterExplain returns where the query of an EXPLAIN without options starts.
func (t *text) afterExplain() (int, error) {
	first := 1
	if t.tokens.At(1).Is("query") && t.tokens.At(2).Is("plan") {
		first = 3
	}
	if !t.tokens.At(first).IsAny("select", "with", "table") {
		return 0, fault.New(fault.Refused, "EXPLAIN with options could show what a shield holds back").
			WithHint("Send the query itself, with explain set to true.")
	}
	return t.tokens[first].Start, nil
}

func (a *analysis) parseRead(sql string, parameters Parameters) (*text, error) {
	t, kind, err := a.parse(sql, parameters)
	if err != nil {
		return nil, err
	}
	t.explains = kind == engine.ExplainStatement
	return t, mustRead(kind)
}

func (a *analysis) parse(sql string, parameters Parameters) (*text, engine.StatementKind, error) {
	syntax := a.Dialect.Syntax()
	tokens, err := syntax.Scan(sql, sqltext.ClientLimits)
	if err != nil {
		return nil, 0, err
	}
	if len(tokens) == 0 {
		return nil, 0, fault.New(fault.Invalid, "there is no SQL")
	}
	statement, err := a.Dialect.Parse(syntax.Blank(sql, tokens))
	if err != nil {
		return nil, 0, err
	}
	for i, token := range tokens {
		if token.Class == sqltext.Variable && statement.Kind != engine.OtherStatement {
			return nil, 0, sqltext.SyntaxError(sql, token.Start,
				"variables and positional placeholders are not supported").
				WithHint("Write :name, and give its value in parameters.")
		}
		if token.Class != sqltext.Marker {
			continue
		}
		if _, given := parameters[token.Name()]; !given || token.Name() == maskKeyMarker {
			return nil, 0, sqltext.SyntaxError(sql, token.Start, "parameters has no value for this marker")
		}
		// It would be compared as one text: IN would match no row, and NOT IN every row.
		if list, _ := parameters[token.Name()].(engine.JSON); len(list) > 0 && list[0] == '[' &&
			tokens.At(i-2).Is("in") && tokens.At(i-1).Is("(") && tokens.At(i+1).Is(")") {
			return nil, 0, sqltext.SyntaxError(sql, token.Start,
				"a parameter is one value, and cannot be the list of an IN").
				WithHint("Give each value a marker of its own: IN (:first, :second).")
		}
	}
	return &text{sql: sql, Names: &statement.Names, tokens: tokens, parameters: parameters}, statement.Kind, nil
}

func mustRead(kind engine.StatementKind) error {
	switch kind {
	case engine.ReadStatement, engine.ExplainStatement:
		return nil
	case engine.ShowStatement:
		return fault.New(fault.Refused, "statements about the catalogue are not run").
			WithHint("Use read-catalogue or list-tables to find objects, and describe-table for one table.")
	case engine.WriteStatement:
		return fault.New(fault.Refused, "this statement writes, and only a read can be run here").
			WithHint("Use insert-rows, update-rows or delete-rows.")
	case engine.OtherStatement:
	}
	return fault.New(fault.Refused, "only a single SELECT, or EXPLAIN of one, can be run here")
}
