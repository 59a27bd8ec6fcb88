package postgres

import (
	"slices"
	"sync"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/policy"
)

// routineHead is enough of a routine to tell whether a call may mean it, and whether the allowlist has it.
type routineHead struct {
	grammar.Routine
	Volatility          string
	Constructor         bool // the server made it for a range type
	Parameters, Results []oid.OID
	Defaults            int
	Variadic            oid.OID
}

type routineRow struct {
	routineHead

	definition *engine.Definition
	parsed     sync.Once
}

type operatorRow struct {
	Operands []oid.OID
	Routines []routineHead
}

func (r *resolver) functions(call engine.CallRef) (callees engine.Callees) {
	detail := grammar.DetailOf(call)
	if r.isColumn(call.Name.Object, detail.Tables) {
		return callees
	}
	older, renamed := olderBuiltins[call.Name.Object]
	if renamed && call.Name.Schema == grammar.SystemSchema && r.conn.major() < older.until {
		call.Name.Object = older.name
	}
	var named []*routineRow
	for _, key := range r.keys(routinesFact, call.Name) {
		named = append(named, get[[]*routineRow](r, key)...)
	}
	candidates := r.overloads(named, call)
	if detail.Exact != 0 && len(candidates) == 0 && r.err == nil {
		r.err = r.stale() // it has been renamed
	}
	for _, row := range candidates {
		verdict := row.verdict()
		// Unless pg_typeof is shown, a literal could be coerced to its type, which looks up a name.
		if row.OID.IsBuiltin() && (row.Name == "pg_typeof" && detail.Shown || detail.TypeNamed) {
			verdict = engine.AllowedBuiltin
		}
		callees.Builtin = stricter(callees.Builtin, verdict)
		r.note(row.Results...)
		r.takes(row.Parameters)
		if verdict == engine.NotBuiltin {
			r.note(row.Parameters...)
			callees.Routines = append(callees.Routines, r.routine(row))
		}
	}
	// A cast wins over a function that is no exact match, and a client can create one with a type's name.
	if (len(candidates) == 0 || len(callees.Routines) > 0) && r.isCast(call) {
		cast := r.cast(call)
		callees.Builtin, callees.RowTypes = stricter(callees.Builtin, cast.Builtin), cast.RowTypes
	}
	return callees
}

// isColumn reports whether each table that an alias may stand for has the column, which wins over a function.
func (r *resolver) isColumn(name string, tables []engine.Name) bool {
	return tables != nil && !slices.ContainsFunc(tables, func(table engine.Name) bool {
		row := r.tables[table]
		return row == nil || row.column(name) == nil || r.mayHide(row.column(name))
	})
}

func (r *resolver) operators(call engine.CallRef) engine.Callees {
	callees := engine.Callees{Builtin: engine.AllowedBuiltin}
	arguments := grammar.DetailOf(call).Arguments
	for _, key := range r.keys(operatorFact, call.Name) {
		for _, operator := range get[[]operatorRow](r, key) {
			if call.Arity >= 0 && len(operator.Operands) != call.Arity {
				continue
			}
			needsRule := func(h routineHead) bool { return h.verdict() != engine.AllowedBuiltin }
			if slices.ContainsFunc(operator.Routines, needsRule) {
				if !r.accepts(operator.Operands, arguments) || r.comparesText(call, operator.Operands) ||
					r.comparesWithLiteral(call, operator.Operands) {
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
		callees.Routines = append(callees.Routines, r.functions(grammar.BoundCall(head.RoutineName)).Routines...)
	}
}

func (r *resolver) routine(row *routineRow) *engine.Routine {
	r.reachesRoutines = true
	if row.Code.Anonymous {
		r.note(grammar.EveryType)
	}
	row.parsed.Do(func() {
		row.definition = row.Read()
		row.definition.Shift = shiftOf(row.Code)
	})
	return &engine.Routine{Object: row.object(), Signature: row.Code.Signature, Definition: row.definition}
}

func (h *routineHead) object() policy.Object {
	kind := policy.Function
	if h.Kind == "p" {
		kind = policy.Procedure
	}
	return ownedBy(h.Extension, objectIn(kind, h.Schema, h.Name))
}
