package mssql

import (
	"cmp"
	"context"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// maxNames bounds the work that one text can ask of the catalogue.
const maxNames = 1000

// candidates are the questions that find a name, in the order in which the server tries them.
func candidates(name engine.Name, scope engine.Scope) []question {
	object := tsql.Quote(name.Object)
	if name.Schema != "" {
		return []question{{objectScript, tsql.Quote(name.Schema) + "." + object, ""}}
	}
	if scope == nil {
		return []question{{objectScript, object, ""}}
	}
	questions := make([]question, len(scope))
	for i, schema := range scope {
		questions[i] = (question{objectScript, tsql.Quote(schema) + "." + object, ""})
		if i < len(scope)-1 {
			questions[i].other = tsql.Quote(schema)
		}
	}
	return questions
}

// named finds what has a name, without following a synonym.
func (s *session) named(ctx context.Context, name engine.Name, scope engine.Scope) (found *entity, err error) {
	if strings.HasPrefix(name.Object, "#") {
		return &entity{}, nil
	}
	if name.Database != "" {
		local, err := s.holds(ctx, tsql.Assumption{Claim: tsql.ThisDatabase, Name: name.Database})
		if err != nil {
			return nil, err
		}
		if !local {
			return nil, engine.OtherDatabase()
		}
	}
	for _, q := range candidates(name, scope) {
		// A module reaches what its owner can, so a later schema counts only if the earlier surely lacks the name.
		if found, err = ask(ctx, s, q, decodeEntity); err != nil || found.exists || found.unseen {
			break
		}
	}
	return found, err
}

// find is named, and then a synonym's target. One that leads out of the database leads to nothing.
func (s *session) find(ctx context.Context, name engine.Name, scope engine.Scope) (*entity, error) {
	found, err := s.named(ctx, name, scope)
	if err != nil || found.synonymFor == "" {
		return found, err
	}
	parts, err := tsql.SplitName(found.synonymFor)
	if err != nil || len(parts) > 3 {
		return &entity{}, nil //nolint:nilerr // it names nothing that can be found
	}
	if len(parts) == 3 {
		if local, err := s.holds(ctx, tsql.Assumption{Claim: tsql.ThisDatabase, Name: parts[0]}); err != nil || !local {
			return &entity{}, err
		}
	}
	parts = append([]string{""}, parts...)
	target := engine.Name{Schema: parts[len(parts)-2], Object: parts[len(parts)-1]}
	if found, err = s.named(ctx, target, nil); err != nil || target.Schema != "" || scope == nil {
		return found, err
	}
	// A bare target is bound when it is used, and both places where that may happen must agree.
	inModule, err := s.named(ctx, target, scope)
	if err != nil || inModule.object != found.object {
		return &entity{}, err
	}
	return found, nil
}

func (s *session) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (resolved engine.Resolved, err error) {
	scope, past := splitScope(options.Scope)
	timed := timedNames(names)
	past = past || timed[engine.Name{}] // a CTE may lead to anything that the text names
	if err := s.prefetch(ctx, names, scope); err != nil {
		return resolved, err
	}
	refusal, err := s.checkAssumptions(ctx, names)
	if err != nil {
		return resolved, err
	} else if refusal != nil {
		return resolved, refusal
	}
	resolved.Relations = make([]*engine.Relation, len(names.Relations))
	resolved.Calls = make([]engine.Callees, len(names.Calls))
	for i, ref := range names.Relations {
		if resolved.Relations[i], err = s.relation(ctx, ref.Name, scope, past || timed[ref.Name]); err != nil {
			return resolved, err
		}
	}
	for i, call := range names.Calls {
		if resolved.Calls[i], err = s.callees(ctx, call, scope, past); err != nil {
			return resolved, err
		}
	}
	return resolved, nil
}

// prefetch asks in one round trip what Resolve will need first.
func (s *session) prefetch(ctx context.Context, names *engine.Names, scope engine.Scope) error {
	wanted := map[question]bool{}
	var questions []question
	want := func(q question) {
		if !wanted[q] {
			wanted[q], questions = true, append(questions, q)
		}
	}
	for _, ref := range names.Relations {
		want(candidates(ref.Name, scope)[0])
	}
	for _, call := range names.Calls {
		if assumption, is := call.Detail.(tsql.Assumption); is {
			want(claimQuestion(assumption))
		} else if call.Detail != tsql.Scalar && call.Detail != tsql.SystemTime && !isRowset(call) {
			want(candidates(call.Name, scope)[0])
		}
	}
	if len(questions) > maxNames {
		return fault.New(fault.Refused, "the SQL names more than %d objects", maxNames)
	}
	return s.load(ctx, questions...)
}

func (s *session) relation(
	ctx context.Context, name engine.Name, scope engine.Scope, past bool,
) (*engine.Relation, error) {
	found, err := s.find(ctx, name, scope)
	if err != nil {
		return nil, err
	}
	definition, err := s.checkedDefinition(ctx, found.definition)
	if err != nil || found.relation == nil || definition == found.definition && !past {
		return found.relation, err
	}
	relation := *found.relation
	relation.Definition = definition
	if past {
		return found.withHistory(relation), nil
	}
	return &relation, nil
}

func isRowset(call engine.CallRef) bool {
	return call.Detail == tsql.Rowset && rowsets()[strings.ToUpper(call.Name.Object)]
}

func (s *session) callees(
	ctx context.Context, call engine.CallRef, scope engine.Scope, past bool,
) (callees engine.Callees, err error) {
	if _, is := call.Detail.(tsql.Assumption); is || call.Detail == tsql.SystemTime {
		return callees, nil
	}
	if call.Detail == tsql.Scalar {
		callees.Builtin = scalarVerdict(call)
		if callees.Builtin == engine.NotBuiltin && scope == nil {
			err = unknownFunction(call.Name)
		}
		return callees, err
	}
	found, err := s.find(ctx, call.Name, scope)
	if err != nil {
		return callees, err
	}
	switch kind := found.object.Kind; {
	case found.exists && isSystemSchema(found.object.Schema):
		callees.Builtin = engine.ForbiddenBuiltin
		if sessionProcedures()[found.object.Name] {
			callees.Builtin = engine.TriggerBuiltin
		} else if isRowset(call) {
			callees.Builtin = engine.AllowedBuiltin
		}
	case kind == policy.Function, kind == policy.Procedure:
		definition, err := s.checkedDefinition(ctx, found.definition)
		if past {
			definition = pastDefinition(definition)
		}
		return engine.Callees{Routines: []*engine.Routine{{Object: found.object, Definition: definition}}}, err
	case !found.exists && call.Detail == tsql.Method && scope != nil:
		// A module can call a function that the account does not see, but only in a schema that exists.
		schema, err := s.text(ctx, question{schemaScript, call.Name.Schema, ""})
		if err == nil && schema == "" {
			callees.Builtin = engine.AllowedBuiltin
		}
		return callees, err
	case !found.exists && (call.Detail == tsql.Method || isRowset(call)):
		callees.Builtin = engine.AllowedBuiltin
	}
	return callees, nil
}

func unknownFunction(name engine.Name) error {
	return fault.New(fault.Refused, "%s is not one of SQL Server's built-in functions that are allowed", name).
		WithHint("Use T-SQL's own names, such as LEN and GETDATE. "+
			"Call a user's function with its schema: dbo.%s(...).", name)
}

func (s *session) NewObject(ctx context.Context, kind policy.Kind, name engine.Name) (policy.Object, error) {
	// The server ignores spaces at the end of a name, so with them it would slip past a deny.
	if strings.HasSuffix(name.Object, " ") {
		return policy.Object{}, fault.New(fault.Invalid, "a name cannot end in a space")
	}
	folds, err := s.holds(ctx, tsql.Assumption{Claim: tsql.SameName, Name: "a", Other: "A"})
	if err != nil || !kind.InSchema() {
		return policy.Object{Kind: kind, Name: name.Object, Case: caseRule(folds)}, err
	}
	schema, err := s.text(ctx, question{schemaScript, name.Schema, ""})
	return newObject(kind, cmp.Or(schema, name.Schema), name.Object, caseRule(folds), false), err
}
