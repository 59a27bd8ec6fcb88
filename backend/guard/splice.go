package guard

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Limits on how much shields may grow one text. A view that reads another twice doubles in size when it is inlined.
const (
	maxReplaced = 200
	maxAdded    = 2 << 20
)

// shield replaces one mention of a relation with what the client may see of it. inlined is its definition,
// when a shield applies inside that.
func (a *analysis) shield(
	ctx context.Context, t *text, ref engine.RelationRef, relation *engine.Relation, inlined string, from origin,
) error {
	shields, err := a.shields(ctx, relation, ref, from)
	if err != nil || shields == nil && inlined == "" {
		return err
	}
	if err := t.scan(a.Dialect.Syntax()); err != nil {
		return err
	}
	written := from.subject(ref.Name.String())
	t.replaced++
	if t.replaced > maxReplaced || t.added+len(inlined) > maxAdded {
		return fault.New(fault.Refused, "with its shields in place, %s makes the statement too large", written)
	}
	if problem, refusal := t.obstacle(ref, relation, shields, from, written); refusal != nil {
		a.refuse(relation.Object, policy.Select, problem, from, refusal)
		return nil
	}
	if from.sealed || t.newView {
		return nil
	}
	query := inlined
	if shields != nil {
		if query, err = a.derive(t, ref, relation, shields, inlined); err != nil {
			return err
		}
	} else if ref.NeedsFence {
		query = a.Dialect.Fence(query)
	}
	replacement := "(" + query + ")"
	if ref.Place != engine.Aliased {
		replacement += " AS " + a.Dialect.Quote(ref.Name.Object)
	}
	if ref.Place == engine.TableCommand {
		replacement = "SELECT * FROM " + replacement
	}
	if !t.edit(ref.Span, replacement) {
		return fault.New(fault.Refused, "a shield could not be put in place of %s", written)
	}
	for _, hint := range ref.Hints {
		t.edit(hint, " ")
	}
	// MySQL takes a schema before an alias too, and prints views that way.
	namesake := func(other engine.RelationRef) bool {
		return other.Alias == "" && sameName(other.Name.Object, ref.Alias)
	}
	if ref.Alias == "" || !slices.ContainsFunc(t.Relations, namesake) {
		t.dropSchema(relation.Object.Schema, exposedName(ref))
	}
	return nil
}

// obstacle says why this mention of a shielded relation cannot be allowed, to the operator and to the client.
func (t *text) obstacle(
	ref engine.RelationRef, relation *engine.Relation, shields *ShieldSet, from origin, written string,
) (string, *fault.Error) {
	hidden := func(name string) bool {
		column := relation.Column(name)
		return column != nil && shields.Hides(column.Name)
	}
	rowNumber := func(name string) bool {
		column := relation.Column(name)
		return slices.Contains(rowNumberNames, strings.ToLower(name)) &&
			(column == nil || column.Invisible && ref.Span != t.target)
	}
	switch {
	case from.sealed && ref.Actions == policy.Insert:
	case from.sealed && (shields.Filters() || t.readsShielded(ref, relation, shields)):
		return "stored code reads a shielded column or a filtered table",
			fault.New(fault.Refused, "%s reads shielded data in a place where no shield can apply", written).
				WithHint("Query the table itself, or leave out its hidden and masked columns.")
	case t.newView && t.readsShielded(ref, relation, shields.hiddenOnly()):
		return "the view would read a hidden column",
			fault.New(fault.Refused, "the view would read a hidden column of %s", written).
				WithHint("Name the columns that describe-table shows, and avoid * and whole rows.")
	case from.sealed, t.newView:
	case ref.Place == engine.Fixed || ref.Span.End == 0:
		return "a shield cannot stand where the table is named",
			fault.New(fault.Refused, "%s is shielded, so it can only be named plainly in FROM", written).
				WithHint("Leave out TABLESAMPLE, PARTITION, FOR SYSTEM_TIME or the like.")
	case from.via != "" && t.namesColumn(exposedName(ref), hidden):
		return "the view reads a hidden column",
			fault.New(fault.Refused, "%s reads a hidden column", written).
				WithHint("Query the tables behind it instead.")
	case t.namesColumn(exposedName(ref), rowNumber):
		return "a shielded table has no rowid",
			fault.New(fault.Refused, "%s is shielded, so it has no rowid", written).WithHint("Use its primary key.")
	}
	return "", nil
}

// derive renders the SELECT that has only what the client may see.
func (a *analysis) derive(
	t *text, ref engine.RelationRef, relation *engine.Relation, shields *ShieldSet, inlined string,
) (string, error) {
	var columns []string
	for _, column := range relation.Columns {
		quoted := a.Dialect.Quote(column.Name)
		shield := shields.On(column.Name)
		switch {
		case shields.Hides(column.Name):
		case column.Invisible && (ref.Span != t.target || !slices.Contains(relation.Key, column.Name)):
		case inlined != "" && slices.Contains(a.hidden, column.Name): // the view's * no longer gives it
		case shield == nil:
			columns = append(columns, quoted)
		default:
			columns = append(columns, a.Dialect.Mask(shield.Style, column, ":"+maskKeyMarker)+" AS "+quoted)
			a.keyed = a.keyed || shield.Style == policy.Hash
			t.masks = append(t.masks, shield)
			alone := &ShieldSet{columns: map[string]*policy.Shield{column.Name: shield}}
			if !slices.Contains(a.masked, column.Name) &&
				(ref.Span == t.target || t.readsShielded(ref, relation, alone)) {
				a.masked = append(a.masked, column.Name)
			}
		}
	}
	if len(columns) == 0 {
		return "", fault.New(fault.Refused, "a table that this reads has no column that is not hidden")
	}
	source := a.source(relation.Object, ref.Only)
	if inlined != "" {
		source = "(" + inlined + ") AS " + a.Dialect.Quote(relation.Object.Name)
	}
	query := "SELECT " + strings.Join(columns, ", ") + " FROM " + source
	if !shields.Filters() && !ref.NeedsFence {
		return query, nil
	}
	conditions := a.restrictions(t, ref, relation, shields)
	if shields.Filters() {
		conditions = append([]string{shields.Predicate}, conditions...)
	}
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return a.Dialect.Fence(query), nil
}

func (a *analysis) source(object policy.Object, only bool) string {
	if only {
		return "ONLY " + engine.Qualified(a.Dialect, object)
	}
	return engine.Qualified(a.Dialect, object)
}

// inline returns a view's text with its shields in place, ready to be spliced into a client's statement.
func (a *analysis) inline(t *text, definition *engine.Definition) (string, error) {
	if err := a.qualify(t); err != nil {
		return "", err
	}
	for i, token := range t.tokens {
		if token.Is(":") && !t.tokens.At(i-1).Is(":") && !t.tokens.At(i+1).IsAny(":", "=") {
			t.edit(token.Span, ": ") // a slice such as [:n] must not be bound as a parameter
		}
	}
	last := len(t.tokens) - 1
	if t.tokens.At(last).Is(";") {
		last--
	}
	inlined := t.part(sqltext.Span{Start: t.tokens.At(0).Start, End: t.tokens.At(last).End})
	if len(definition.Columns) > 0 {
		inlined = a.Dialect.Rename(inlined, definition.Columns)
	}
	return inlined, nil
}

// qualify gives every relation its schema, or a client's CTE could stand in for it.
func (a *analysis) qualify(t *text) error {
	for i, ref := range t.Relations {
		relation := t.resolved.Relations[i]
		switch {
		case relation == nil:
			return fault.New(fault.Refused, "a table that it names does not exist")
		case ref.Name.Schema != "":
			continue
		case ref.Span.End == 0:
			return fault.New(fault.Refused, "a table that it names cannot be given its schema")
		}
		name := a.source(relation.Object, ref.Only)
		if ref.Place == engine.TableCommand {
			name = "TABLE " + name
		} else if ref.Place == engine.Bare && !strings.EqualFold(ref.Name.Object, relation.Object.Name) {
			name += " AS " + a.Dialect.Quote(ref.Name.Object) // a synonym
		}
		t.edit(ref.Span, name)
	}
	return nil
}

// dropSchema turns schema.table.column into table.column, as a derived table is in no schema.
func (t *text) dropSchema(schema, table string) {
	for i, token := range t.tokens {
		if !t.tokens.At(i+1).Is(".") || !t.tokens.At(i+3).Is(".") || t.tokens.At(i-1).Is(".") ||
			!isNamed(token, schema) || !isNamed(t.tokens[i+2], table) {
			continue
		}
		inName := func(ref engine.RelationRef) bool {
			return ref.Span.Start <= token.Start && token.Start < ref.Span.End
		}
		if !slices.ContainsFunc(t.Relations, inName) {
			t.edit(sqltext.Span{Start: token.Start, End: t.tokens[i+2].Start}, "")
		}
	}
}
