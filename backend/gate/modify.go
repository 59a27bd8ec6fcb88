package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Modification is an update or a delete.
type Modification struct {
	Name        engine.Name
	Values      map[string]json.RawMessage
	Expressions map[string]string
	Where       string
	Parameters  guard.Parameters
	Preview     bool
	ExpectRows  *int64
}

// Update changes rows.
func (r *Request) Update(ctx context.Context, m Modification) ([]byte, error) {
	if len(m.Values)+len(m.Expressions) == 0 {
		return nil, fault.New(fault.Invalid, "give values or expressions: there is nothing to set")
	}
	return r.modify(ctx, m, policy.Update)
}

// Delete removes rows.
func (r *Request) Delete(ctx context.Context, m Modification) ([]byte, error) {
	return r.modify(ctx, m, policy.Delete)
}

func (r *Request) modify(ctx context.Context, m Modification, action policy.Action) ([]byte, error) {
	options := writeOptions{preview: m.Preview, expectRows: m.ExpectRows}
	var expected [][]string // the rows that the last plan chose
	return r.write(ctx, options, func(ctx context.Context, a *attempt) (*plan, error) {
		w := &modifier{attempt: a, action: action}
		if err := w.judge(ctx, m); err != nil {
			return nil, err
		}
		touched, err := w.match(ctx, expected)
		if err != nil {
			return nil, err
		}
		expected = touched.Identities(touched.Matched)
		return w.count(ctx, touched)
	})
}

// modifier plans one update or delete.
type modifier struct {
	*attempt
	action policy.Action
	target *guard.Target
	// authorised has the shields in place. The fields after it are as the client wrote them, expressions first.
	authorised  *guard.Modification
	assignments []guard.Assignment
	set         []string
	parameters  guard.Parameters
	where       string
}

func (w *modifier) judge(ctx context.Context, m Modification) (err error) {
	name, err := w.splitName(ctx, m.Name)
	if err != nil {
		return err
	}
	named := slices.Concat(slices.Sorted(maps.Keys(m.Expressions)), slices.Sorted(maps.Keys(m.Values)))
	w.noteRequest(m, name, named)
	w.target, err = w.guard.Target(ctx, name, w.action, named)
	if err != nil {
		if m.Where != "" || len(m.Expressions) > 0 {
			w.extend(ctx, err, name, slices.Collect(maps.Values(m.Expressions)), m.Where)
		}
		return err
	}
	if m.Where != "" {
		if w.where, err = w.Syntax().Clause("where", m.Where); err != nil {
			return err
		}
	}
	if err := w.assign(m, named); err != nil {
		return err
	}
	w.noteStatement(w.shown(), w.parameters)
	if w.authorised, err = w.guard.Modify(ctx, w.target, w.where, w.assignments, w.parameters); err != nil {
		return err
	}
	return reversible(w.target, true)
}

// noteRequest puts the statement on record as the client asked for it, in case the call ends before it is judged.
func (w *modifier) noteRequest(m Modification, name engine.Name, named []string) {
	parameters := guard.Parameters{}
	maps.Copy(parameters, m.Parameters)
	var assignments []guard.Assignment
	for i, column := range named {
		value := "(" + m.Expressions[column] + ")"
		if i >= len(m.Expressions) {
			marker := freeMarker(parameters, i+1)
			parameters[marker], _ = Value(m.Values[column]) // a bad value is reported once its column is known
			value = ":" + marker
		}
		assignments = append(assignments, guard.Assignment{Column: column, Value: value})
	}
	w.noteStatement(w.statement(w.quoteName(name), assignments, m.Where), parameters)
}

// assign renders each column's new value.
func (w *modifier) assign(m Modification, named []string) error {
	w.parameters = guard.Parameters{}
	maps.Copy(w.parameters, m.Parameters)
	for i, name := range named {
		column, err := settableOnce(w.target, name, w.set)
		if err != nil {
			return err
		}
		assignment := guard.Assignment{Column: column.Name, Computed: i < len(m.Expressions)}
		if assignment.Computed {
			assignment.Value, err = w.expression(name, m.Expressions[name])
		} else {
			marker := freeMarker(w.parameters, i+1)
			assignment.Value = ":" + marker
			w.parameters[marker], err = valueFor(column, m.Values[name])
		}
		if err != nil {
			return err
		}
		w.set, w.assignments = append(w.set, column.Name), append(w.assignments, assignment)
	}
	return nil
}

// expression refuses the keyword DEFAULT. No SELECT can compute it, so neither a sample nor a new key could be known
// beforehand.
func (w *modifier) expression(column, written string) (string, error) {
	clause, err := w.Syntax().Clause("the expression for "+column, written)
	if err != nil {
		return "", err
	}
	tokens, err := w.Syntax().Scan(clause, sqltext.ClientLimits)
	tokens = slices.DeleteFunc(tokens, func(t sqltext.Token) bool { return t.IsAny("(", ")") })
	if len(tokens) == 1 && tokens[0].Is("default") {
		return "", fault.New(fault.Refused,
			"the expression for %s cannot be DEFAULT, as the new value could not be shown beforehand", column).
			WithHint("Write the column's default itself, as describe-table shows it, or NULL where it has none.")
	}
	return clause, err
}

func freeMarker(parameters guard.Parameters, n int) string {
	for marker := fmt.Sprint("value", n); ; marker += "_" {
		if _, taken := parameters[marker]; !taken {
			return marker
		}
	}
}

func (w *modifier) statement(table string, assignments []guard.Assignment, where string) string {
	sql := "DELETE FROM " + table
	if w.action == policy.Update {
		assignments = slices.Clone(assignments)
		for i, assignment := range assignments {
			if assignment.Computed {
				assignments[i].Value = "(" + assignment.Value + ")"
			}
		}
		sql = "UPDATE " + table + " SET " + guard.SetList(w, assignments)
	}
	if where != "" {
		sql += " WHERE (" + where + ")"
	}
	return sql
}

// shown is the write as the client asked for it, without shields.
func (w *modifier) shown() string {
	return w.statement(engine.Qualified(w, w.target.Object), w.assignments, w.where)
}

// match finds the write's rows. In a transaction it locks them, by their keys if they are among those expected.
func (w *modifier) match(ctx context.Context, expected [][]string) (*change.Set, error) {
	touched, err := change.NewSet(ctx, w.reader(), w.target.Relation, w.action, w.set, !w.connection.NoUndo)
	if err != nil {
		return nil, err
	}
	if !w.authorised.Indirect() { // a shielded table's rows are always locked by their keys
		if err := touched.LockExpected(ctx, expected); err != nil {
			return nil, err
		}
	}
	err = touched.Match(ctx, w.authorised)
	if errors.Is(err, change.ErrUnexpected) {
		return w.match(ctx, nil)
	}
	return touched, err
}

func (w *modifier) count(ctx context.Context, touched *change.Set) (*plan, error) {
	if err := w.withinFilters(ctx, touched, (*change.Table).Keys); err != nil {
		return nil, err
	}
	planned := &plan{
		sql: w.shown(), parameters: w.parameters, rows: int64(touched.Matched), touched: touched,
		decision: w.authorised.Decision, basis: w.authorised.Fingerprint(),
		sample:  func(ctx context.Context) (*sample, error) { return w.sample(ctx, touched) },
		mayShow: w.maySelect(),
		run:     func(ctx context.Context) (int64, error) { return w.run(ctx, touched) },
	}
	reason, err := w.reason(ctx, touched.Matched)
	if err != nil {
		return nil, err
	}
	if !reason.IsZero() {
		planned.needsApproval(reason)
	}
	return planned, w.assess(ctx, planned, w.action)
}

// maySelect reports whether the client may read the table, with all its partitions.
func (w *modifier) maySelect() bool {
	allowed := w.rules.DecideChild(w.target.Object, w.target.Ancestors, policy.Select).Allowed
	return allowed && !slices.ContainsFunc(w.target.Descendants, func(child policy.Object) bool {
		return !w.rules.DecideCovered(child, w.target.Object, policy.Select).Allowed
	})
}

// reason says why the rows themselves call for a person. It counts, and does not guess from the text.
func (w *modifier) reason(ctx context.Context, matched int) (fault.Text, error) {
	switch {
	case w.action == policy.Delete:
		return fault.Textf("It deletes rows.").WithID("reason.deletes"), nil
	case w.where == "":
		return fault.Textf("It has no WHERE.").WithID("reason.noWhere"), nil
	case matched < 2, matched > w.limits.ApprovalThreshold:
		return fault.Text{}, nil
	}
	query, err := w.authorised.AllRows()
	if err != nil {
		return fault.Text{}, err
	}
	total := 0
	err = w.executor().Query(ctx, query, guard.Limits{MaxRows: matched + 1}, engine.EachRow(func([]engine.Cell) bool {
		total++
		return total <= matched
	}))
	if err != nil || total > matched {
		return fault.Text{}, err
	}
	return fault.Textf("It matches every row of the table.").WithID("reason.everyRow"), nil
}

func (w *modifier) sample(ctx context.Context, touched *change.Set) (*sample, error) {
	s := &sample{}
	for _, column := range w.target.Columns {
		if !column.Invisible && !w.target.Shields.Hides(column.Name) {
			s.columns = append(s.columns, column.Name)
		}
	}
	query, err := w.authorised.Sample(s.columns, touched.Identities(sampleRows))
	if err != nil {
		return nil, err
	}
	rows, err := w.firstRows(ctx, query)
	for _, row := range rows {
		before, computed := row[:len(s.columns)], row[len(s.columns):]
		s.before = append(s.before, before)
		if w.action == policy.Delete {
			continue
		}
		after := slices.Clone(before)
		for i, assignment := range w.assignments {
			if at := slices.Index(s.columns, assignment.Column); at >= 0 && i < len(computed) {
				after[at] = computed[i]
			} else if at >= 0 {
				after[at] = cellOf(w.parameters[assignment.Value[1:]])
			}
		}
		s.after = append(s.after, sampled(after))
	}
	return s, err
}

// run writes the very rows that were counted.
func (w *modifier) run(ctx context.Context, touched *change.Set) (int64, error) {
	query, err := w.authorised.Apply(touched.Identities(touched.Matched))
	if err != nil {
		return 0, err
	}
	affected, _, err := w.executor().Exec(ctx, query)
	if err != nil {
		return 0, err
	}
	matched := int64(touched.Matched)
	switch {
	case affected > matched, len(w.target.Key) == 0 && affected != matched && w.target.Object.Kind == policy.Table:
		return 0, miscounted(affected, matched)
	case w.target.Object.Kind == policy.View, w.action == policy.Delete && w.selfReferring(touched):
		affected = matched // the server does not count the rows that a trigger or a cascade took first
	}
	return affected, w.withinFilters(ctx, touched, (*change.Table).NextKeys)
}

func (w *modifier) selfReferring(touched *change.Set) bool {
	return slices.ContainsFunc(touched.Tables[0].Effects().Referrers, func(key engine.ForeignKey) bool {
		return key.OnDelete == engine.Cascade && key.Child.String() == w.target.Object.String()
	})
}
