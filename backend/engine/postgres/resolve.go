package postgres

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

type routineName struct {
	OID          oid
	Schema, Name string
}

// routineHead is enough of a routine to tell whether a call may mean it, and whether the allowlist has it.
type routineHead struct {
	routineName
	Kind, Volatility, Extension string
	Compiled                    bool
	Parameters, Results         []oid
	Defaults                    int
	Variadic                    oid
}

type routineRow struct {
	routineHead
	Code *routineCode // nil for the server's own

	definition *engine.Definition
}

type routineCode struct {
	Signature, Owner, Body, Text string
	Definer                      bool
	Settings                     []string
	Bound                        []routineName
}

type operatorRow struct {
	Operands []oid
	Routines []routineHead
}

type castRow struct {
	Source, Target oid
	Context        string // i for implicit, a for assignment, e for explicit
	Routine        *routineHead
}

type typeRow struct {
	OID      oid
	Relation string // whose rows it describes
}

// resolver binds the names of one text. It keeps the first error, after which its answers mean nothing.
type resolver struct {
	*session
	ctx context.Context //nolint:containedctx // it lives for one call
	place
	err error

	tables map[engine.Name]*relationRow
	casts  []castRow
	// present are the user-defined types whose values the text has, and named the types that it casts to.
	present, named map[oid]bool
}

func get[T any](r *resolver, key factKey) (value T) {
	if r.err == nil {
		var found *T
		if found, r.err = use[T](r.ctx, r.session, key); found != nil {
			value = *found
		}
	}
	return value
}

func detailOf(call engine.CallRef) *callDetail {
	if detail, ok := call.Detail.(*callDetail); ok {
		return detail
	}
	return &callDetail{}
}

func (s *session) Resolve(ctx context.Context, names *engine.Names, scope engine.Scope) (engine.Resolved, error) {
	place, err := s.place(ctx, scope)
	if err != nil {
		return engine.Resolved{}, err
	}
	r := &resolver{session: s, ctx: ctx, place: place, tables: map[engine.Name]*relationRow{}, present: map[oid]bool{}, named: map[oid]bool{}}
	r.prefetch(names)
	resolved := engine.Resolved{Relations: r.relations(names.Relations), Calls: make([]engine.Callees, len(names.Calls))}
	r.casts = get[[]castRow](r, factKey{kind: castsFact})
	// What one call returns may be what another takes.
	for known := -1; known != len(r.present) && r.err == nil; {
		known = len(r.present)
		for i, call := range names.Calls {
			resolved.Calls[i] = r.callees(call)
		}
		resolved.Implied = r.implied()
	}
	return resolved, r.err
}

func (r *resolver) prefetch(names *engine.Names) {
	keys := []factKey{{kind: castsFact}}
	for _, ref := range names.Relations {
		keys = append(keys, r.keys(relationFact, ref.Name)...)
	}
	for _, call := range names.Calls {
		switch {
		case call.Kind == engine.OperatorCall:
			keys = append(keys, r.keys(operatorFact, call.Name)...)
		case call.Kind != engine.CastCall:
			keys = append(keys, r.keys(routinesFact, call.Name)...)
		case detailOf(call).mention == 0:
			keys = append(keys, r.keys(typeFact, call.Name)...)
		}
	}
	r.err = r.load(r.ctx, keys...)
}

func (r *resolver) relations(refs []engine.RelationRef) []*engine.Relation {
	relations, keys := make([]*engine.Relation, len(refs)), make([]factKey, len(refs))
	var details []factKey
	for i := 0; i < len(refs) && r.err == nil; i++ {
		var row *relationRow
		if row, keys[i], r.err = first[relationRow](r.ctx, r.session, r.keys(relationFact, refs[i].Name)); row != nil && row.readable() {
			r.tables[refs[i].Name], details = row, append(details, row.details()...)
			r.note(row.RowType)
		}
	}
	if r.err == nil {
		r.err = r.load(r.ctx, details...)
	}
	for i := 0; i < len(refs) && r.err == nil; i++ {
		if row := r.tables[refs[i].Name]; row != nil {
			relations[i], r.err = r.relation(r.ctx, row, keys[i])
		}
	}
	return relations
}

func (r *resolver) note(types ...oid) {
	for _, typ := range types {
		if !typ.builtin() || typ == recordType {
			r.present[typ] = true
		}
	}
}

// takes notes the parameters that an implicit cast can supply with a value of a new type.
func (r *resolver) takes(parameters []oid) {
	for _, cast := range r.casts {
		if cast.Context == "i" && cast.Routine != nil && slices.Contains(parameters, cast.Target) && cast.Routine.verdict() != engine.AllowedBuiltin {
			r.note(cast.Target)
		}
	}
}

func (r *resolver) callees(call engine.CallRef) engine.Callees {
	switch call.Kind {
	case engine.CastCall:
		callees, found := r.cast(call)
		if !found && !detailOf(call).stored && r.err == nil {
			r.err = fault.New(fault.Refused, "%s is neither a type nor a table that this statement reads", call.Name).
				WithHint("Use one of PostgreSQL's types, such as text, integer, numeric or timestamp.")
		}
		return callees
	case engine.OperatorCall:
		return r.operators(call)
	case engine.FunctionCall, engine.ProcedureCall, engine.AttributeCall:
	}
	return r.functions(call)
}

// cast finds a type. A client may name a table's row type only where it also names the table, or it would learn
// the columns of any. The routines that casts run are among the implied ones.
func (r *resolver) cast(call engine.CallRef) (callees engine.Callees, found bool) {
	detail := detailOf(call)
	callees.Builtin = engine.AllowedBuiltin
	if detail.mention != 0 {
		r.note(detail.mention)
		return callees, true
	}
	for _, key := range r.keys(typeFact, call.Name) {
		typ := get[typeRow](r, key)
		if typ.OID == 0 {
			continue
		}
		if !detail.stored && typ.Relation != "" && !r.reads(key.schema, typ.Relation) {
			break
		}
		if !detail.stored && typ.OID.builtin() && wordIn(lookupTypes, strings.TrimPrefix(key.name, "_")) {
			callees.Builtin = engine.ForbiddenBuiltin
		}
		r.named[typ.OID] = true
		r.note(typ.OID)
		return callees, true
	}
	return callees, false
}

func (r *resolver) reads(schema, name string) bool {
	for _, row := range r.tables {
		if row.built != nil && row.built.Object.Schema == schema && row.built.Object.Name == name {
			return true
		}
	}
	return false
}

func (r *resolver) functions(call engine.CallRef) (callees engine.Callees) {
	detail := detailOf(call)
	var named []*routineRow
	for _, key := range r.keys(routinesFact, call.Name) {
		named = append(named, get[[]*routineRow](r, key)...)
	}
	candidates := r.overloads(named, call)
	if detail.exact != 0 && len(candidates) == 0 && r.err == nil {
		r.err = r.stale() // it has been renamed
	}
	for _, row := range candidates {
		verdict := row.verdict()
		if row.OID.builtin() && row.Name == "pg_typeof" && detail.shown {
			verdict = engine.AllowedBuiltin // anywhere else, a literal could be coerced to its type
		}
		callees.Builtin = stricter(callees.Builtin, verdict)
		r.note(row.Results...)
		r.takes(row.Parameters)
		if verdict == engine.NotBuiltin {
			r.note(row.Parameters...)
			callees.Routines = append(callees.Routines, r.routine(row))
		}
	}
	if len(candidates) == 0 && r.isCast(call) {
		callees, _ = r.cast(call)
	}
	return callees
}

func (r *resolver) operators(call engine.CallRef) engine.Callees {
	callees := engine.Callees{Builtin: engine.AllowedBuiltin}
	arguments := detailOf(call).arguments
	for _, key := range r.keys(operatorFact, call.Name) {
		for _, operator := range get[[]operatorRow](r, key) {
			if call.Arity >= 0 && len(operator.Operands) != call.Arity {
				continue
			}
			if slices.ContainsFunc(operator.Routines, func(h routineHead) bool { return h.verdict() != engine.AllowedBuiltin }) {
				if !r.accepts(operator.Operands, arguments) || r.comparesText(call, operator.Operands) {
					continue
				}
				r.note(operator.Operands...)
			}
			for i := range operator.Routines {
				r.count(&operator.Routines[i], &callees)
			}
		}
	}
	return callees
}

// count adds the routine behind an operator or a cast.
func (r *resolver) count(head *routineHead, callees *engine.Callees) {
	verdict := head.verdict()
	callees.Builtin = stricter(callees.Builtin, verdict)
	r.note(head.Results...)
	r.takes(head.Parameters)
	if verdict == engine.NotBuiltin {
		callees.Routines = append(callees.Routines, r.functions(boundCall(head.routineName)).Routines...)
	}
}

// implied returns the routines of the user-defined casts that may apply: those between types that can occur.
func (r *resolver) implied() []*engine.Routine {
	var callees engine.Callees
	for _, cast := range r.casts {
		if cast.Routine == nil || cast.Routine.verdict() == engine.AllowedBuiltin || !r.occurs(cast.Source) {
			continue
		}
		// to_json and its kin use a type's cast to JSON unasked.
		wanted := cast.Context != "e" || r.named[cast.Target] || cast.Target.class() == engine.JSONClass && !cast.Source.builtin()
		if !cast.Target.builtin() {
			wanted = r.occurs(cast.Target)
		} else if !wanted {
			wanted = r.namesPartOf(cast.Target)
		}
		if !wanted {
			continue
		}
		if r.count(cast.Routine, &callees); cast.Routine.verdict() != engine.NotBuiltin {
			callees.Routines = append(callees.Routines, &engine.Routine{
				Object:     objectIn(policy.Function, cast.Routine.Schema, cast.Routine.Name),
				Definition: &engine.Definition{Unreadable: "it is a built-in outside the allowlist"},
			})
		}
	}
	return callees.Routines
}

func (r *resolver) routine(row *routineRow) *engine.Routine {
	r.reachesRoutines = true
	if row.definition == nil {
		row.definition = row.read(&walker{stored: true, body: true})
	}
	definition := *row.definition
	definition.Scope = r.inside(row.Code)
	return &engine.Routine{Object: row.object(), Signature: row.Code.Signature, Definition: &definition}
}

func (h *routineHead) object() policy.Object {
	if h.Kind == "p" {
		return objectIn(policy.Procedure, h.Schema, h.Name)
	}
	return objectIn(policy.Function, h.Schema, h.Name)
}

func boundCall(to routineName) engine.CallRef {
	return engine.CallRef{Name: engine.Name{Schema: to.Schema, Object: to.Name}, Arity: -1, Detail: &callDetail{exact: to.OID}}
}
