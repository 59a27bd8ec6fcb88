package guard

import (
	"context"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// InsertValues authorises an INSERT of rows of values, which may be none for one row of defaults.
func (g Guard) InsertValues(
	ctx context.Context, target *Target, columns []string, rows [][]engine.Value,
) (Statement, error) {
	insertion, syntax := engine.Insertion{Columns: columns}, g.Dialect.Syntax()
	tuples := make([][]string, len(rows))
	for i, row := range rows {
		for _, value := range row {
			insertion.Args = append(insertion.Args, value)
			tuples[i] = append(tuples[i], syntax.Placeholder(len(insertion.Args)))
		}
	}
	if len(columns) > 0 {
		insertion.Source = engine.Values(tuples)
	}
	return g.resume(target.Decision).insert(ctx, target, insertion)
}

// Source judges the query whose rows an insert takes. It fails where the INSERT would, as engine.Query.Strict says.
func (g Guard) Source(ctx context.Context, target *Target, sql string, parameters Parameters) (Read, error) {
	read, err := g.resume(target.Decision).read(ctx, sql, parameters, false)
	if err == nil && read.PlanOnly() {
		return Read{}, fault.New(fault.Invalid, "query must be a SELECT")
	}
	read.query.Strict = true
	return read, err
}

// InsertQuery authorises an INSERT of the rows of a query that Source has judged.
func (g Guard) InsertQuery(ctx context.Context, target *Target, columns []string, source Read) (Statement, error) {
	insertion := engine.Insertion{Columns: columns, Source: source.query.SQL, FromQuery: true, Args: source.query.Args}
	return g.resume(source.Decision).insert(ctx, target, insertion)
}

func (a *analysis) insert(ctx context.Context, target *Target, insertion engine.Insertion) (Statement, error) {
	if target.action != policy.Insert {
		return Statement{}, errUnauthorised
	}
	insertion.Table, insertion.Columns = target.Relation, slices.Clone(insertion.Columns)
	for _, column := range insertion.Columns {
		if _, err := target.Settable(column); err != nil {
			return Statement{}, err
		}
	}
	decision, err := a.conclude(a.convert(ctx, insertion, origin{}))
	return Statement{Decision: decision, insertion: &insertion}, err
}
