package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// Define makes a table, view, function or procedure. The spec's object is as the client wrote it.
func (r *Request) Define(ctx context.Context, written engine.CreateSpec) ([]byte, error) {
	r.noteStatement(written.Body, nil)
	var created policy.Object
	answer, err := r.write(ctx, writeOptions{}, func(ctx context.Context, a *attempt) (planned *plan, err error) {
		spec := written
		name := guard.NameOf(written.Object)
		if spec.Object, err = engine.NewObject(ctx, a.session, written.Object.Kind, name); err != nil {
			return nil, err
		}
		if err := a.mustBeBare(ctx, spec.Object); err != nil {
			return nil, err
		}
		texts := []string{spec.Body}
		for _, column := range spec.Columns {
			texts = append(texts, column.Type, column.Default)
		}
		if err := tooLong(a.Syntax(), texts...); err != nil {
			return nil, err
		}
		creator, err := engine.Optional[engine.Creator](a.Dialect)
		if err != nil {
			return nil, err
		}
		creation, invalid := creator.Create(spec)
		if invalid == nil { // a denied call is on record with its statement too
			a.noteStatement(creation.SQL, nil)
		}
		granted, err := a.guard.Require(spec.Object, name, policy.Create, true)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(a.mustBeNew(ctx, spec.Object), invalid); err != nil {
			return nil, err
		}
		created = spec.Object
		statement, err := a.guard.Create(ctx, granted, spec.Object, creation)
		return a.planStatement(statement), err
	})
	if err == nil && created.IsRelation() {
		// If this fails, the next survey judges the new object as it would an outside one.
		_ = r.gate.Survey(context.WithoutCancel(ctx), r.connection.ID, SurveyOptions{Created: created})
	}
	return answer, err
}

// planStatement plans one statement that changes no rows.
func (a *attempt) planStatement(statement guard.Statement) *plan {
	run := func(ctx context.Context) (int64, error) {
		_, _, err := a.executor().Exec(ctx, statement)
		return 0, err
	}
	return &plan{decision: statement.Decision, sql: statement.SQL(), commitsItself: true, run: run}
}

// mustBeBare refuses a new name such as public.notes. The other tools would read it as a schema and a name, and
// nothing could drop the object. Only schemas that the client knows of count, so the reply reveals no others.
func (a *attempt) mustBeBare(ctx context.Context, object policy.Object) error {
	schema, name, dotted := strings.Cut(object.Name, ".")
	if !dotted {
		return nil
	}
	entries, err := a.visibleOfKinds(ctx, schemaKinds...)
	known := append(SystemSchemas(a.rules), object.Schema)
	for _, entry := range entries {
		known = append(known, entry.Object.Schema)
	}
	if err != nil || !containsFold(known, schema) {
		return err
	}
	return fault.New(fault.Invalid, "a new name cannot start with a schema's").
		WithHint("Give %q as the name and %q as schema.", name, schema)
}

// mustBeNew refuses a name that is taken, and one that would change what existing SQL finds: by standing
// earlier in the search path, by overloading a routine or built-in, or by appearing in a row filter.
func (a *attempt) mustBeNew(ctx context.Context, object policy.Object) error {
	var names engine.Names
	if isRelation(object) {
		names.Relations = []engine.RelationRef{{Name: guard.NameOf(object), Actions: policy.Select}}
		usual, err := engine.NewObject(ctx, a.session, object.Kind, engine.Name{Object: object.Name})
		if err == nil && usual.Schema == object.Schema {
			bare := engine.RelationRef{Name: engine.Name{Object: object.Name}, Actions: policy.Select}
			names.Relations = append(names.Relations, bare)
		}
	} else {
		for _, kind := range []engine.CallKind{engine.FunctionCall, engine.ProcedureCall} {
			names.Calls = append(names.Calls, engine.CallRef{Kind: kind, Name: guard.NameOf(object), Arity: -1},
				engine.CallRef{Kind: kind, Name: engine.Name{Object: object.Name}, Arity: -1})
		}
	}
	resolved, err := a.session.Resolve(ctx, &names, engine.ResolveOptions{})
	if err != nil {
		return err
	}
	inFilter := func(shield policy.Shield) bool {
		return guard.Mentions(a.Syntax(), shield.Predicate, []string{object.Name})
	}
	exists := func(r *engine.Relation) bool { return r != nil }
	callable := func(c engine.Callees) bool { return c.Builtin != engine.NotBuiltin || len(c.Routines) > 0 }
	if slices.ContainsFunc(a.rules.Shields(), inFilter) || slices.ContainsFunc(resolved.Relations, exists) ||
		slices.ContainsFunc(resolved.Calls, callable) {
		return fault.New(fault.Refused, "the name %s is taken, and nothing is ever replaced or overloaded", object).
			WithHint("Choose another name.")
	}
	return nil
}

// Refuse answers the tools that drop or edit. The connection is looked up only for the audit's sake.
func (r *Request) Refuse(ctx context.Context, subject string) error {
	_ = r.LoadRules(ctx) // the refusal does not depend on it
	r.record.Detail = clip(subject, longestMessage)
	return fault.New(fault.Refused, "%s is never allowed: nothing is dropped or replaced", r.call.Tool).
		WithHint("No rule can allow it. Create a new object under another name, or ask the operator to do it by hand.")
}
