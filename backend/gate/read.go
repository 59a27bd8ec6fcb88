package gate

import (
	"cmp"
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/policy/pii"
)

// DefaultLimit is how many rows a page has unless the client asks otherwise.
const DefaultLimit = 100

// Paging is the part of a result that a client wants. A zero Limit is the default.
type Paging struct{ Limit, Offset int }

// Query is a client's own SQL.
type Query struct {
	SQL        string
	Parameters guard.Parameters
	Explain    bool
	Paging
}

// Query answers a read.
func (v *Visit) Query(ctx context.Context, query Query) (answer []byte, err error) {
	v.about(query.SQL, query.Parameters)
	err = v.enter(ctx, reading, func(ctx context.Context, p *pass) (err error) {
		answer, err = p.read(ctx, query)
		return err
	})
	return answer, err
}

// Selection is a read of one table or view.
type Selection struct {
	Name           engine.Name
	Columns        []string
	Where, OrderBy string
	Parameters     guard.Parameters
	Paging
}

// Select composes a read, and answers it as Query does.
func (v *Visit) Select(ctx context.Context, selection Selection) (answer []byte, err error) {
	err = v.enter(ctx, reading, func(ctx context.Context, p *pass) error {
		sql, err := p.compose(ctx, selection)
		if err != nil {
			return err
		}
		p.about(sql, selection.Parameters)
		answer, err = p.read(ctx, Query{SQL: sql, Parameters: selection.Parameters, Paging: selection.Paging}, engine.Field{Name: "sql", Value: sql})
		if known := fault.From(err); known != nil && known.Code == fault.Invalid && known.Hint.IsZero() {
			return known.WithHint("The statement was: %s", sql)
		}
		return err
	})
	return answer, err
}

func (p *pass) compose(ctx context.Context, selection Selection) (string, error) {
	name, err := p.name(ctx, selection.Name)
	if err != nil {
		return "", err
	}
	relation, err := p.guard.Relation(ctx, name, policy.Select)
	if err != nil {
		p.extend(ctx, err, name, nil, selection.Where)
		return "", err
	}
	list, err := p.selectList(ctx, relation, name, selection.Columns)
	if err != nil {
		return "", err
	}
	sql := "SELECT " + list + " FROM " + engine.Qualified(p, relation.Object)
	if selection.Where != "" {
		where, err := p.Syntax().Clause("where", selection.Where)
		if err != nil {
			return "", err
		}
		sql += " WHERE (" + where + ")"
	}
	if selection.OrderBy != "" {
		order, err := p.Syntax().OpenClause("order_by", selection.OrderBy)
		if err != nil {
			return "", err
		}
		sql += " ORDER BY " + order
	}
	return sql, nil
}

func (p *pass) selectList(ctx context.Context, relation *engine.Relation, name engine.Name, columns []string) (string, error) {
	if len(columns) == 0 || len(columns) == 1 && columns[0] == "*" {
		return "*", nil
	}
	cover, err := p.guard.Cover(ctx, relation, name)
	if err != nil {
		return "", err
	}
	list := make([]string, len(columns))
	for i, written := range columns {
		column := relation.Column(written)
		if column == nil || cover.Hides(column.Name) {
			return "", fault.New(fault.Invalid, "%s has no column %q", name, written).
				WithHint("describe-table lists its columns. For expressions, use run-read-query.")
		}
		list[i] = p.Quote(column.Name)
	}
	return strings.Join(list, ", "), nil
}

func (p *pass) read(ctx context.Context, request Query, fields ...engine.Field) ([]byte, error) {
	read, err := p.guard.Read(ctx, request.SQL, request.Parameters)
	if err != nil {
		return nil, err
	}
	planOnly := request.Explain || read.Explain
	parameters, err := p.withKey(ctx, request.Parameters, planOnly)
	if err != nil {
		return nil, err
	}
	query, err := guard.Bind(p.Syntax(), read.SQL, parameters)
	if err != nil {
		return nil, err
	}
	switch {
	case planOnly && p.guard.Shielded:
		query.Explain = engine.DiscreetPlan
	case planOnly && !read.Explain:
		query.Explain = engine.FullPlan
	}
	page := p.page(request.Paging)
	if p.connection.ScrubText {
		page.Scrub = pii.Scrub
	}
	query.MaxRows, query.MaxCell = page.Offset+page.Limit+1, page.Budget
	if err := p.session.Query(ctx, query, page); err != nil {
		return nil, err
	}
	if len(p.guard.Masked) > 0 {
		fields = append(fields, engine.Field{Name: "masked", Value: p.guard.Masked})
	}
	if warnings := read.Warnings(!planOnly && (page.Truncated || page.Offset > 0)); len(warnings) > 0 {
		fields = append(fields, engine.Field{Name: "warnings", Value: warnings})
	}
	p.record.Rows = int64(page.Count)
	return page.Finish(fields...)
}

func (v *Visit) page(paging Paging) *engine.Page {
	return &engine.Page{Offset: paging.Offset, Limit: min(cmp.Or(paging.Limit, DefaultLimit), v.limits.MaxRows), Budget: v.limits.MaxBytes}
}

// table answers with rows of text, paged like any others. An empty text is NULL.
func (v *Visit) table(paging Paging, columns []string, rows [][]string, fields ...engine.Field) ([]byte, error) {
	page := v.page(paging)
	page.Columns(columns)
	cells := make([]engine.Cell, len(columns))
	for _, row := range rows {
		for i, text := range row {
			if cells[i] = (engine.Cell{}); text != "" {
				cells[i] = engine.Cell{Kind: engine.TextCell, Bytes: []byte(text)}
			}
		}
		if !page.Row(cells) {
			break
		}
	}
	v.record.Rows = int64(page.Count)
	return page.Finish(fields...)
}

// tooLong refuses text before a parser sees it, where the engine composes the statement.
func tooLong(syntax *sqltext.Syntax, texts ...string) error {
	for _, text := range texts {
		if _, err := syntax.Scan(text, sqltext.ClientLimits); err != nil {
			return err
		}
	}
	return nil
}
