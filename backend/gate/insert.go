package gate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/gate/trigger"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Insertion is new rows, given as objects or as a query.
type Insertion struct {
	Name    engine.Name
	Rows    []map[string]json.RawMessage
	Query   string
	Preview bool
}

// Insert adds rows, all or none.
func (r *Request) Insert(ctx context.Context, insertion Insertion) ([]byte, error) {
	switch {
	case (len(insertion.Rows) == 0) == (insertion.Query == ""):
		return nil, fault.New(fault.Invalid, "give either rows or query")
	case slices.ContainsFunc(insertion.Rows, func(row map[string]json.RawMessage) bool { return row == nil }):
		return nil, fault.New(fault.Invalid, "a row is null").
			WithHint("Give each row as an object. {} is a row of defaults.")
	case len(insertion.Rows) > change.MaxRows:
		return nil, change.TooMany()
	}
	return r.write(ctx, writeOptions{preview: insertion.Preview}, func(ctx context.Context, a *attempt) (*plan, error) {
		w := &inserter{attempt: a, planned: &plan{mayShow: true}, first: &sample{}}
		return w.plan(ctx, insertion)
	})
}

// inserter plans one insert, which may take several statements.
type inserter struct {
	*attempt
	target     *guard.Target
	planned    *plan
	statements []guard.Statement
	// tracked says that the database tells the keys of all the new rows.
	tracked bool
	first   *sample
}

func (w *inserter) plan(ctx context.Context, insertion Insertion) (*plan, error) {
	name, err := w.splitName(ctx, insertion.Name)
	if err != nil {
		return nil, err
	}
	w.noteRequest(insertion, name)
	if w.target, err = w.guard.Target(ctx, name, policy.Insert, nil); err != nil {
		if insertion.Query != "" && fault.Is(err, fault.Denied) {
			_, _ = w.guard.Check(ctx, insertion.Query) // so that the record shows all that the call needs
		}
		return nil, err
	}
	if w.tx == nil && !insertion.Preview && !trigger.Destroys(w.Syntax(), w.target.Impact().Triggers) {
		return nil, nil // nobody is likely to be asked, so the rows need not be read twice
	}
	w.tracked = len(w.target.Key) > 0
	if insertion.Query != "" {
		err = w.fromQuery(ctx, insertion.Query)
	} else {
		err = w.fromRows(ctx, insertion.Rows)
	}
	if err != nil {
		return nil, err
	}
	return w.planned, w.complete(ctx)
}

// noteRequest puts the statement on record as the client asked for it, in case the call ends before it is judged.
func (w *inserter) noteRequest(insertion Insertion, name engine.Name) {
	if insertion.Query != "" {
		w.noteStatement("INSERT INTO "+w.quoteName(name)+" "+insertion.Query, nil)
		return
	}
	columns := slices.Sorted(maps.Keys(insertion.Rows[0]))
	values := make([]engine.Value, len(columns))
	for i, column := range columns {
		values[i], _ = Value(insertion.Rows[0][column]) // a bad value is reported once its column is known
	}
	w.noteStatement(w.shown(w.quoteName(name), columns, values, len(insertion.Rows)))
}

func (w *inserter) into(table string, columns []string) string {
	return "INSERT INTO " + table + " (" + engine.QuoteList(w, columns) + ")"
}

// add takes in an authorised statement that gives these columns.
func (w *inserter) add(statement guard.Statement, columns []string, fromQuery bool) {
	catalog, noUndo := engine.Optional[engine.UndoCatalog](w.session)
	w.tracked = w.tracked && noUndo == nil && catalog.TracksInsert(w.target.Relation, columns, fromQuery)
	w.statements, w.planned.decision = append(w.statements, statement), statement.Decision
}

func (w *inserter) complete(ctx context.Context) (err error) {
	planned := w.planned
	if planned.touched, err = change.NewSet(ctx, w.reader(), w.target.Relation, policy.Insert, nil, true); err != nil {
		return err
	}
	if err := reversible(w.target, w.tracked); err != nil {
		return err
	}
	if !w.tracked && len(w.target.Key) > 0 {
		planned.cannotBeUndone(fault.Textf("The database does not tell the keys of the new rows.").
			WithID("noUndo.keysUnknown"))
	}
	planned.sample = func(context.Context) (*sample, error) { return w.first, nil }
	planned.run = w.run
	return w.assess(ctx, planned, policy.Insert)
}

func (w *inserter) run(ctx context.Context) (total int64, err error) {
	touched := w.planned.touched
	for _, statement := range w.statements {
		affected, keys, err := w.executor().Exec(ctx, statement)
		if err != nil {
			return 0, err
		}
		if w.tracked && int64(len(keys)) != affected {
			return 0, fault.New(fault.Refused,
				"the database did not tell the key of every new row, so nothing was written")
		}
		total += affected
		touched.Inserted(keys)
	}
	if w.target.Object.Kind == policy.View && total == 0 {
		total = w.planned.rows // the server does not count what a trigger inserts
	}
	if total > w.planned.rows {
		return 0, miscounted(total, w.planned.rows)
	}
	return total, w.withinFilters(ctx, touched, (*change.Table).NextKeys)
}
