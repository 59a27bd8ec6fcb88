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
func (r *Request) Query(ctx context.Context, query Query) (answer []byte, err error) {
	r.noteStatement(query.SQL, query.Parameters)
	err = r.withSession(ctx, reading, func(ctx context.Context, a *attempt) (err error) {
		answer, err = a.read(ctx, query)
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
func (r *Request) Select(ctx context.Context, selection Selection) (answer []byte, err error) {
	err = r.withSession(ctx, reading, func(ctx context.Context, a *attempt) error {
		sql, err := a.compose(ctx, selection)
		if err != nil {
			return err
		}
		a.noteStatement(sql, selection.Parameters)
		query := Query{SQL: sql, Parameters: selection.Parameters, Paging: selection.Paging}
		answer, err = a.read(ctx, query, engine.Field{Name: "sql", Value: sql})
		if known := fault.From(err); known != nil && known.Code == fault.Invalid && known.Hint.IsZero() {
			return known.WithHint("The statement was: %s", sql)
		}
		return err
	})
	return answer, err
}

func (a *attempt) compose(ctx context.Context, selection Selection) (string, error) {
	name, err := a.splitName(ctx, selection.Name)
	if err != nil {
		return "", err
	}
	relation, err := a.guard.Relation(ctx, name, policy.Select)
	if err != nil {
		a.extend(ctx, err, name, nil, selection.Where)
		return "", err
	}
	list, err := a.selectList(ctx, relation, name, selection.Columns)
	if err != nil {
		return "", err
	}
	sql := "SELECT " + list + " FROM " + engine.Qualified(a, relation.Object)
	if selection.Where != "" {
		where, err := a.Syntax().Clause("where", selection.Where)
		if err != nil {
			return "", err
		}
		sql += " WHERE (" + where + ")"
	}
	if selection.OrderBy != "" {
		order, err := a.Syntax().OpenClause("order_by", selection.OrderBy)
		if err != nil {
			return "", err
		}
		sql += " ORDER BY " + order
	}
	return sql, nil
}

func (a *attempt) selectList(
	ctx context.Context, relation *engine.Relation, name engine.Name, columns []string,
) (string, error) {
	if len(columns) == 0 || len(columns) == 1 && columns[0] == "*" {
		return "*", nil
	}
	shields, err := a.guard.Shields(ctx, relation, name)
	if err != nil {
		return "", err
	}
	list := make([]string, len(columns))
	for i, written := range columns {
		column := relation.Column(written)
		if column == nil || shields.Hides(column.Name) {
			return "", fault.New(fault.Invalid, "%s has no column %q", name, written).
				WithHint("describe-table lists its columns. For expressions, use run-read-query.")
		}
		list[i] = a.Quote(column.Name)
	}
	return strings.Join(list, ", "), nil
}

func (a *attempt) read(ctx context.Context, request Query, fields ...engine.Field) ([]byte, error) {
	read, err := a.guard.Read(ctx, request.SQL, request.Parameters, request.Explain)
	if err != nil {
		return nil, err
	}
	page := a.page(request.Paging)
	if a.connection.ScrubText {
		page.Scrub = pii.Scrub
	}
	limits := guard.Limits{MaxRows: page.Offset + page.Limit + 1, MaxCell: page.Budget}
	if err := a.executor().Query(ctx, read.Statement, limits, page); err != nil {
		return nil, withQueryHint(read.Decision, err)
	}
	if masked := read.Masked(); len(masked) > 0 {
		fields = append(fields, engine.Field{Name: "masked", Value: masked})
	}
	if warnings := read.Warnings(!read.PlanOnly() && (page.Truncated || page.Offset > 0)); len(warnings) > 0 {
		fields = append(fields, engine.Field{Name: "warnings", Value: warnings})
	}
	a.record.Rows = int64(page.Count)
	return page.Finish(fields...)
}

func (r *Request) page(paging Paging) *engine.Page {
	limit := min(cmp.Or(paging.Limit, DefaultLimit), r.limits.MaxRows)
	return &engine.Page{Offset: paging.Offset, Limit: limit, Budget: r.limits.MaxBytes}
}

// table answers with rows of text, paged like any others. An empty text is NULL.
func (r *Request) table(paging Paging, columns []string, rows [][]string, fields ...engine.Field) ([]byte, error) {
	page := r.page(paging)
	page.Columns(columns)
	cells := make([]engine.Cell, len(columns))
	for _, row := range rows {
		for i, text := range row {
			cells[i] = engine.Cell{}
			if text != "" {
				cells[i] = engine.Cell{Kind: engine.TextCell, Bytes: []byte(text)}
			}
		}
		if !page.Row(cells) {
			break
		}
	}
	r.record.Rows = int64(page.Count)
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
