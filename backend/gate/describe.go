package gate

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

type describedColumn struct {
	Name      string       `json:"name"`
	Type      string       `json:"type"`
	Nullable  bool         `json:"nullable"`
	Default   string       `json:"default,omitempty"`
	Identity  bool         `json:"is_identity,omitempty"`
	Generated bool         `json:"generated,omitempty"`
	Masked    policy.Style `json:"masked,omitempty"`
	Comment   string       `json:"comment,omitempty"`
}

type describedIndex struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitempty"`
	Where   string   `json:"where,omitempty"`
}

type describedKey struct {
	Columns    []string `json:"columns"`
	References string   `json:"references"`
	Referenced []string `json:"referenced_columns"`
	OnDelete   string   `json:"on_delete,omitempty"`
	OnUpdate   string   `json:"on_update,omitempty"`
}

type described struct {
	policy.Object
	Actions       string            `json:"actions"`
	Comment       string            `json:"comment,omitempty"`
	Columns       []describedColumn `json:"columns"`
	PrimaryKey    []string          `json:"primary_key,omitempty"`
	ForeignKeys   []describedKey    `json:"foreign_keys,omitempty"`
	Indexes       []describedIndex  `json:"indexes,omitempty"`
	EstimatedRows *int64            `json:"estimated_rows,omitempty"`
	Filtered      bool              `json:"filtered,omitempty"`
}

// DescribeTable answers with what the caller may know of a table or view.
func (r *Request) DescribeTable(ctx context.Context, written engine.Name) ([]byte, error) {
	return r.inspect(ctx, func(ctx context.Context, a *attempt) ([]byte, error) {
		name, err := a.splitName(ctx, written)
		if err != nil {
			return nil, err
		}
		relation, err := a.guard.Relation(ctx, name, policy.Describe)
		if err != nil {
			return nil, err
		}
		shields, err := a.guard.Shields(ctx, relation, name)
		if err != nil {
			return nil, err
		}
		hidden, err := a.guard.Hidden(ctx, relation)
		if err != nil {
			return nil, err
		}
		description, err := a.session.Describe(ctx, relation)
		if err != nil {
			return nil, err
		}
		answer := a.describe(relation, description, shields, hidden)
		if answer.ForeignKeys, err = a.describeKeys(ctx, description.ForeignKeys, hidden); err != nil {
			return nil, err
		}
		return engine.Marshal(answer)
	})
}

func (a *attempt) describe(
	relation *engine.Relation, description *engine.Description, shields *guard.ShieldSet, hidden []string,
) described {
	answer := described{Object: relation.Object, Comment: description.Comment, Filtered: shields.Filters()}
	answer.Actions = a.actions(engine.Entry{Object: relation.Object, Ancestors: relation.Ancestors})
	// A materialized view's estimate would count rows that a filter behind it holds back.
	if description.EstimatedRows >= 0 && !shields.Filters() && relation.Definition == nil {
		answer.EstimatedRows = &description.EstimatedRows
	}
	var shielded []string
	for _, column := range relation.Columns {
		if shields.On(column.Name) != nil {
			shielded = append(shielded, column.Name)
		}
		if column.Invisible || containsFold(hidden, column.Name) {
			continue
		}
		shown := describedColumn{
			Name: column.Name, Type: column.Type, Nullable: column.Nullable, Identity: column.Identity,
			Generated: column.Generated, Comment: description.Comments[column.Name],
		}
		if mask := shields.On(column.Name); mask != nil {
			shown.Masked = mask.Style
		} else if value := description.Defaults[column.Name]; !guard.Mentions(a.Syntax(), value, hidden) {
			shown.Default = value
		}
		answer.Columns = append(answer.Columns, shown)
	}
	reveals := func(part string) bool {
		return containsFold(hidden, part) || guard.Mentions(a.Syntax(), part, hidden)
	}
	if !slices.ContainsFunc(description.PrimaryKey, reveals) {
		answer.PrimaryKey = description.PrimaryKey
	}
	for _, index := range description.Indexes {
		if !slices.ContainsFunc(index.Columns, reveals) &&
			!guard.Mentions(a.Syntax(), index.Where, append(shielded, hidden...)) {
			answer.Indexes = append(answer.Indexes, describedIndex(index))
		}
	}
	return answer
}

// describeKeys keeps the foreign keys whose both ends the caller may know of.
func (a *attempt) describeKeys(
	ctx context.Context, keys []engine.ForeignKey, hidden []string,
) (shown []describedKey, err error) {
	for _, key := range keys {
		parent, err := guard.Lookup(ctx, a.session, guard.NameOf(key.Parent))
		if err != nil {
			return nil, err
		}
		if parent == nil || !a.rules.DecideChild(parent.Object, parent.Ancestors, policy.Describe).Allowed {
			continue
		}
		parentHidden, err := a.guard.Hidden(ctx, parent)
		if err != nil {
			return nil, err
		}
		if !overlap(key.ChildColumns, hidden) && !overlap(key.ParentColumns, parentHidden) {
			shown = append(shown, describedKey{
				Columns: key.ChildColumns, References: parent.Object.String(), Referenced: key.ParentColumns,
				OnDelete: key.OnDelete.Words(), OnUpdate: key.OnUpdate.Words(),
			})
		}
	}
	return shown, nil
}

func overlap(names, others []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return containsFold(others, name) })
}

// Definition answers with the text of a view, function or procedure.
func (r *Request) Definition(ctx context.Context, kind policy.Kind, name engine.Name) ([]byte, error) {
	return r.inspect(ctx, func(ctx context.Context, a *attempt) ([]byte, error) {
		find := a.routine
		if kind == policy.View {
			find = a.view
		}
		object, hidden, err := find(ctx, kind, name)
		if err != nil {
			return nil, err
		}
		sources, err := a.session.Sources(ctx, object)
		if err != nil {
			return nil, err
		}
		var texts []string
		for _, source := range sources {
			if source.Text != "" {
				texts = append(texts, source.Text)
			}
		}
		text := strings.Join(texts, "\n\n")
		switch {
		case text == "":
			return nil, fault.New(fault.Refused, "the connection's account cannot read the definition of %s", name)
		case guard.Mentions(a.Syntax(), text, hidden):
			return nil, fault.New(fault.Refused, "the definition of %s names a hidden column", name)
		}
		return engine.Marshal(struct {
			policy.Object
			Definition string `json:"definition"`
			Truncated  bool   `json:"truncated,omitempty"`
		}{object, clip(text, a.limits.MaxBytes), len(text) > a.limits.MaxBytes})
	})
}

func (a *attempt) view(
	ctx context.Context, _ policy.Kind, written engine.Name,
) (object policy.Object, hidden []string, err error) {
	name, err := a.splitName(ctx, written)
	if err != nil {
		return object, nil, err
	}
	relation, err := a.guard.Relation(ctx, name, policy.Describe)
	if err != nil {
		return object, nil, err
	}
	if relation.Object.Kind != policy.View {
		return object, nil, fault.New(fault.Invalid, "%s is a table, not a view", name).WithHint("Use describe-table.")
	}
	hidden, err = a.guard.Hidden(ctx, relation)
	return relation.Object, hidden, err
}

// routine finds a granted function or procedure: the default schema's, where the client named none.
func (a *attempt) routine(
	ctx context.Context, kind policy.Kind, name engine.Name,
) (object policy.Object, hidden []string, err error) {
	entries, err := a.session.Objects(ctx, kind, SystemSchemas(a.rules))
	if err != nil {
		return object, nil, err
	}
	server, err := a.session.Server(ctx)
	if err != nil {
		return object, nil, err
	}
	object = policy.Object{Kind: kind}
	best := 0
	for _, entry := range entries {
		o := entry.Object
		if !same(o, o.String(), name.String()) && (name.Schema != "" || !same(o, o.Name, name.Object)) {
			continue
		}
		rank := 1
		if o.Schema == server.Schema {
			rank++
		}
		if a.rules.Decide(o, policy.Describe).Allowed {
			rank += 2
		}
		if rank > best {
			object, best = o, rank
		}
	}
	_, err = a.guard.Require(object, name, policy.Describe, best > 0)
	return object, nil, err
}

// same compares two names by an object's case rule.
func same(object policy.Object, a, b string) bool {
	return object.Case.Fold(a) == object.Case.Fold(b)
}
