package mysql

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// object gives a name from the catalogue its case rule and reserve.
func (s *server) object(kind policy.Kind, schema, name string) policy.Object {
	o := policy.Object{Kind: kind, Schema: schema, Name: name, Case: s.tableCase}
	o.Reserve = s.reserve(kind, schema, name)
	switch {
	case kind == policy.Function, kind == policy.Procedure, strings.EqualFold(schema, "information_schema"):
		o.Case = policy.CaseUnicode
	case kind == policy.Role, kind == policy.User:
		o.Case = policy.CaseExact
		o.AnyHost = !strings.Contains(name, "@") && (kind == policy.User || !s.mariaDB) // MariaDB's roles have no host
	}
	return o
}

// Resolve implements engine.Catalog.
func (s *session) Resolve(
	ctx context.Context, names *engine.Names, options engine.ResolveOptions,
) (engine.Resolved, error) {
	home := s.server.database
	if len(options.Scope) > 0 {
		home = options.Scope[0]
	}
	keyOf := func(subject subject, name engine.Name) cacheKey {
		return cacheKey{subject: subject, name: engine.Name{Schema: cmp.Or(name.Schema, home), Object: name.Object}}
	}
	var keys []cacheKey
	for _, ref := range names.Relations {
		keys = append(keys, keyOf(aRelation, ref.Name))
	}
	for _, call := range names.Calls {
		if key, ok := originKey(call); ok {
			keys = append(keys, key)
		}
	}
	if err := s.lookUp(ctx, keys); err != nil {
		return engine.Resolved{}, err
	}
	resolved := engine.Resolved{
		Relations: make([]*engine.Relation, len(names.Relations)),
		Calls:     make([]engine.Callees, len(names.Calls)),
	}
	for i := range names.Relations {
		resolved.Relations[i] = s.entry(keys[i]).relation
	}

	var stored []cacheKey
	var callers []int
	for i, call := range names.Calls {
		builtin, mayBeStored := s.judge(call)
		if resolved.Calls[i].Builtin = builtin; !mayBeStored {
			continue
		}
		subject := aFunction
		if call.Kind == engine.ProcedureCall {
			subject = aProcedure
		}
		stored = append(stored, keyOf(subject, call.Name))
		callers = append(callers, i)
	}
	if err := s.lookUp(ctx, stored); err != nil {
		return engine.Resolved{}, err
	}
	for n, i := range callers {
		if routine := s.entry(stored[n]).routine; routine != nil {
			resolved.Calls[i].Routines = []*engine.Routine{routine}
		}
	}
	return resolved, nil
}

// origin is what a server takes an unqualified function's name for.
type origin uint8

const (
	loadable origin = iota
	native
	stored
)

func originKey(call engine.CallRef) (cacheKey, bool) {
	form, written := call.Detail.(grammar.CallForm)
	name := engine.Name{Object: policy.CaseASCII.Fold(call.Name.Object)}
	key := cacheKey{subject: aFunctionName, name: name, form: form}
	return key, written && form != grammar.BySyntax && call.Name.Schema == ""
}

// originQuestion is a statement that cannot run, and whose error tells how the server binds the name: built-in
// and stored functions each refuse an argument with an alias in their own words, and loadable ones accept it.
// No list could be as sure, since the answer differs with the server, its version and the form of the call.
func originQuestion(name string, form grammar.CallForm) string {
	if form == grammar.Spaced {
		name += " "
	} else if form == grammar.Quoted {
		name = quote(name)
	}
	return "SELECT " + name + "(NULL AS 'a') FROM information_schema.no_such_table"
}

func loadOrigin(question string, a answer) *entry {
	switch {
	case a.failure.is(erSyntax, erNativeArity, erNativeArguments):
		return &entry{origin: native}
	case a.failure.is(erStoredArguments, erStoredNameClash, erNoDatabaseSelected):
		return &entry{origin: stored, facts: []fact{newFact(question, a)}} // a loadable function would take its place
	}
	return &entry{origin: loadable, facts: []fact{newFact(question, a)}}
}

// judge returns the verdict on the built-in that a call may mean, and whether it may mean a stored routine.
func (s *session) judge(call engine.CallRef) (builtin engine.Builtin, mayBeStored bool) {
	name := call.Name.Object
	key, asked := originKey(call)
	switch {
	case call.Detail == grammar.BySyntax:
		return allowlist(name), false
	case s.server.mariaDB && (call.Name.Schema == "mariadb_schema" || call.Name.Schema == "oracle_schema"):
		return allowlist(name), true
	case !asked:
		return engine.NotBuiltin, true
	case s.entry(key).origin == native, s.entry(key).origin == loadable && isHash(name):
		return allowlist(name), false
	case isConstructor(name): // those that take a list accept the question's argument too
		return engine.AllowedBuiltin, true
	case s.entry(key).origin == loadable:
		return engine.ForbiddenBuiltin, false
	}
	return engine.NotBuiltin, true
}

// NewObject implements engine.Catalog.
func (s *session) NewObject(_ context.Context, kind policy.Kind, name engine.Name) (policy.Object, error) {
	if name.Object == "" || utf8.RuneCountInString(name.Object) > 64 || strings.HasSuffix(name.Object, " ") {
		return policy.Object{}, fault.New(fault.Invalid, "a name has 1 to 64 characters, and does not end in a space")
	}
	if !kind.InSchema() {
		return s.server.object(kind, "", name.Object), nil
	}
	schema := cmp.Or(name.Schema, s.server.database)
	if schema == "" {
		return policy.Object{}, fault.New(fault.Invalid, "this connection has no default database").
			WithHint("Give the schema.")
	}
	return s.server.object(kind, schema, name.Object), nil
}
