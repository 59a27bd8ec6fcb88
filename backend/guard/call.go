package guard

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// impliedCast stands in a denial for a routine that the client's text runs without naming it.
var impliedCast = engine.Name{Object: "an implicit cast"}

func (a *analysis) call(ctx context.Context, ref engine.CallRef, callees engine.Callees, from origin) error {
	kind := policy.Function
	if ref.Kind == engine.ProcedureCall {
		kind = policy.Procedure
	}
	known := from.via != "" || a.mayKnow(callees.RowTypes)
	missing := !known || callees.Builtin == engine.NotBuiltin && len(callees.Routines) == 0
	switch {
	case missing && from.via == "" && a.recurses(ref, kind):
		decision := a.Rules.Decide(a.creating, policy.Execute)
		a.admit(Finding{Object: a.creating, Action: policy.Execute, Decision: decision}, ref.Name, from)
	case missing && (ref.Kind == engine.FunctionCall || ref.Kind == engine.ProcedureCall):
		a.missing(kind, ref.Name, policy.Execute, from)
	case missing && ref.Kind == engine.CastCall, !known:
		subject := from.subject(ref.Name.String())
		a.fail(fault.New(fault.Refused, "%s is neither a type nor a table that a rule allows", subject).
			WithHint("Use one of the database's own types, such as text, integer, numeric or timestamp."))
	case callees.Builtin == engine.ForbiddenBuiltin, callees.Builtin == engine.TriggerBuiltin && !from.inTrigger:
		err := fault.New(fault.Refused, "%s is a built-in that does more than compute a value", ref.Name)
		if from.via != "" {
			err = fault.New(fault.Refused, "%s uses a built-in that does more than compute a value", from.written)
		}
		a.refuse(policy.Object{Kind: kind, Schema: ref.Name.Schema, Name: ref.Name.Object}, policy.Execute,
			"it is a built-in outside the allowlist", from, err.WithHint("No rule can allow it. Do without it."))
	case !callees.ByField:
		if err := a.rowTypes(ctx, ref, callees.RowTypes, from); err != nil {
			return err
		}
	}
	return a.routines(ctx, ref.Name, callees.Routines, from)
}

// recurses reports whether a new routine calls itself, which the catalogue cannot know yet.
func (a *analysis) recurses(ref engine.CallRef, kind policy.Kind) bool {
	own := a.creating
	return (ref.Kind == engine.FunctionCall || ref.Kind == engine.ProcedureCall) && kind == own.Kind &&
		own.Case.Fold(ref.Name.Object) == own.Case.Fold(own.Name) &&
		(ref.Name.Schema == "" || ref.Name.Schema == own.Schema)
}

// routines judges the routines that a name may stand for, and their code.
func (a *analysis) routines(ctx context.Context, name engine.Name, routines []*engine.Routine, from origin) error {
	for _, routine := range routines {
		decision := a.Rules.Decide(routine.Object, policy.Execute)
		definition := orUnreadable(routine.Definition)
		a.admit(Finding{Object: routine.Object, Action: policy.Execute, Decision: decision}, name, from)
		inner := from.into(routine.Object, name.String()).running(definition)
		inner.sealed = true
		if _, first := a.markVisited(routine.Object, routine.Signature+version(definition, from), inner); first {
			if _, err := a.definition(ctx, routine.Object, definition, from, inner); err != nil {
				return err
			}
		}
	}
	return nil
}
