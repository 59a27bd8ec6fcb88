package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// Read is a permitted read.
type Read struct {
	// SQL has the shields in place, and still has its markers.
	SQL string
	// Explain says that the client wrote EXPLAIN. Where a shield applies, SQL is what came after it.
	Explain bool
	text    *text
}

// Read judges a statement that must be one read.
func (g *Guard) Read(ctx context.Context, sql string, parameters Parameters) (*Read, error) {
	t, kind, err := g.parse(sql, parameters)
	if err != nil {
		return nil, err
	}
	if err := mustRead(kind); err != nil {
		return nil, err
	}
	if err := g.verdict(g.walk(ctx, t, origin{})); err != nil {
		return nil, err
	}
	read, span := &Read{Explain: kind == engine.ExplainStatement, text: t}, sqltext.Whole(sql)
	if read.Explain && g.Shielded {
		first := 1
		if t.tokens.At(1).Is("query") && t.tokens.At(2).Is("plan") {
			first = 3
		}
		if !t.tokens.At(first).IsAny("select", "with", "table") {
			return nil, fault.New(fault.Refused, "EXPLAIN with options could show what a shield holds back").
				WithHint("Send the query itself, with explain set to true.")
		}
		span.Start = t.tokens[first].Start
	}
	read.SQL = t.part(span)
	return read, nil
}

func (g *Guard) parse(sql string, parameters Parameters) (*text, engine.StatementKind, error) {
	syntax := g.dialect.Syntax()
	tokens, err := syntax.Scan(sql, sqltext.ClientLimits)
	if err != nil {
		return nil, 0, err
	}
	if len(tokens) == 0 {
		return nil, 0, fault.New(fault.Invalid, "there is no SQL")
	}
	statement, err := g.dialect.Parse(syntax.Blank(sql, tokens))
	if err != nil {
		return nil, 0, err
	}
	for i, token := range tokens {
		if token.Class == sqltext.Variable && statement.Kind != engine.OtherStatement {
			return nil, 0, sqltext.SyntaxError(sql, token.Start, "variables and positional placeholders are not supported").
				WithHint("Write :name, and give its value in parameters.")
		}
		if token.Class != sqltext.Marker {
			continue
		}
		if _, given := parameters[token.Name()]; !given || token.Name() == MaskKey {
			return nil, 0, sqltext.SyntaxError(sql, token.Start, "parameters has no value for this marker")
		}
		// It would be compared as one text: IN would match no row, and NOT IN every row.
		if list, _ := parameters[token.Name()].(engine.JSON); len(list) > 0 && list[0] == '[' &&
			tokens.At(i-2).Is("in") && tokens.At(i-1).Is("(") && tokens.At(i+1).Is(")") {
			return nil, 0, sqltext.SyntaxError(sql, token.Start, "a parameter is one value, and cannot be the list of an IN").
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
