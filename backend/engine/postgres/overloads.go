package postgres

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
)

// Each rule here drops an overload only when the server cannot choose it. In doubt, it counts.

func (r *resolver) overloads(named []*routineRow, call engine.CallRef) []*routineRow {
	detail := grammar.DetailOf(call)
	keep := func(rows []*routineRow, test func(*routineRow) bool) []*routineRow {
		return slices.DeleteFunc(slices.Clone(rows), func(row *routineRow) bool { return !test(row) })
	}
	if detail.Exact != 0 {
		return keep(named, func(row *routineRow) bool { return row.OID == detail.Exact })
	}
	candidates := keep(named, func(row *routineRow) bool {
		return (row.Kind == "p") == (call.Kind == engine.ProcedureCall) && row.takes(call.Arity) &&
			(!detail.OnRow || r.takesRow(row.parameter(0)))
	})
	if len(candidates) == 0 && call.Kind != engine.AttributeCall && !r.isCast(call) {
		return named // the server will say what is wrong, to a client that may know of them
	}
	allowed := func(row *routineRow) bool { return row.verdict() == engine.AllowedBuiltin }
	if len(candidates) < 2 || detail.Arguments == nil || len(keep(candidates, allowed)) == len(candidates) {
		return candidates
	}
	exact := r.matchesBuiltin(candidates, detail.Arguments)
	fitting := keep(candidates, func(row *routineRow) bool {
		parameters, masked := make([]oid.OID, len(detail.Arguments)), false
		for i, argument := range detail.Arguments {
			parameters[i] = row.parameter(i)
			masked = masked || r.takesMasked(parameters[i], argument)
		}
		return allowed(row) || r.accepts(parameters, detail.Arguments) &&
			(!exact || row.OID.IsBuiltin() || masked)
	})
	if len(fitting) == 0 {
		return candidates
	}
	return fitting
}

func (h *routineHead) takes(arity int) bool {
	return arity < 0 || arity >= len(h.Parameters)-h.Defaults && (arity <= len(h.Parameters) || h.Variadic != 0)
}

func (h *routineHead) parameter(i int) oid.OID {
	if h.Variadic != 0 && i >= len(h.Parameters)-1 {
		return h.Variadic
	}
	return h.Parameters[i]
}

func (r *resolver) takesRow(parameter oid.OID) bool {
	// "any", anyelement, anynonarray and the anycompatible pair
	polymorphic := []oid.OID{oid.Record, 2276, 2283, 2776, 5077, 5079}
	if slices.Contains(polymorphic, parameter) || slices.ContainsFunc(r.casts, func(c castRow) bool {
		return c.Context == implicitCast && c.Target == parameter && !c.Source.IsBuiltin() &&
			r.shape(c.Source).Kind == "c"
	}) {
		return true
	}
	return !parameter.IsBuiltin() && r.shape(parameter).Kind == "c"
}

func (r *resolver) accepts(parameters []oid.OID, arguments []grammar.Argument) bool {
	for i, argument := range arguments {
		if argument.Untyped {
			continue
		}
		if !r.coerces(r.typeOf(argument), parameters[i]) && !r.takesMasked(parameters[i], argument) {
			return false
		}
	}
	return true
}

// coerces reports whether the server may pass a value of one type, zero if it is not known, for another.
func (r *resolver) coerces(from, to oid.OID) bool {
	core, array := r.core(to)
	if slices.ContainsFunc(r.casts, func(c castRow) bool {
		if c.Context != implicitCast || c.Source != from && (from.Family() != 0 || !r.occurs(c.Source)) {
			return false
		}
		target, _ := r.core(c.Target)
		return target == core
	}) {
		return true
	}
	if from.Family() == 0 {
		return r.occurs(to)
	}
	return !array && core.IsBuiltin() && (core.Family() == 0 || core.Family() == from.Family())
}

// matchesBuiltin reports whether a built-in takes exactly these types, and so wins over every other overload.
func (r *resolver) matchesBuiltin(candidates []*routineRow, arguments []grammar.Argument) bool {
	types := make([]oid.OID, len(arguments))
	for i, argument := range arguments {
		types[i] = r.typeOf(argument)
	}
	return len(types) > 0 && slices.ContainsFunc(candidates, func(row *routineRow) bool {
		return row.OID.IsBuiltin() && row.Variadic == 0 && slices.Equal(row.Parameters, types)
	})
}

// takesMasked reports whether a mask may turn the argument into text, and the parameter take that.
func (r *resolver) takesMasked(parameter oid.OID, a grammar.Argument) bool {
	return r.masking && a.Column != "" && r.typeOf(a) != oid.Text && r.coerces(oid.Text, parameter)
}

// comparesText reports whether the server's operator for text wins over one for a user's type, as it does
// between two literals, which are taken as strings where they can be.
func (r *resolver) comparesText(call engine.CallRef, operands []oid.OID) bool {
	if call.Name.Schema != "" || len(operands) != 2 ||
		!sqltext.InList("= <> < <= > >= ~~ !~~ ~~* !~~* ||", call.Name.Object) ||
		slices.ContainsFunc(grammar.DetailOf(call).Arguments, func(a grammar.Argument) bool { return !a.Literal }) {
		return false
	}
	return slices.ContainsFunc(operands, func(typ oid.OID) bool {
		return !typ.IsBuiltin() && r.shape(typ).Category != "S"
	})
}

// comparesWithLiteral reports whether a literal takes on the other operand's type, and finds the server's own
// comparison for that. Text's serves varchar, unless the user's operator is for varchar itself.
func (r *resolver) comparesWithLiteral(call engine.CallRef, parameters []oid.OID) bool {
	operands := grammar.DetailOf(call).Arguments
	if call.Name.Schema != "" || len(operands) != 2 || !sqltext.InList("= <> < <= > >=", call.Name.Object) ||
		operands[0].Literal == operands[1].Literal {
		return false
	}
	typ := max(r.typeOf(operands[0]), r.typeOf(operands[1]))
	return typ.Family() != 0 && typ != oid.JSON && (typ != oid.Varchar || !slices.Contains(parameters, oid.Varchar))
}

// typeOf is zero when the argument's type is not certain.
func (r *resolver) typeOf(a grammar.Argument) (typ oid.OID) {
	if len(r.schemas) == 0 || r.schemas[0] != grammar.SystemSchema {
		return 0
	}
	for _, table := range a.Tables {
		row := r.tables[table.Name]
		if row == nil || a.Qualifier != "" && a.Qualifier != table.Alias {
			continue
		}
		if column := row.column(a.Column); column != nil {
			if typ != 0 && typ != column.TypeOID || r.mayHide(column) {
				return 0
			}
			typ = column.TypeOID
		}
	}
	return max(typ, a.Type)
}

// mayHide reports whether a shield may take the column away, so that its name finds something else. A computed
// column can inherit a shield.
func (r *resolver) mayHide(column *columnRow) bool {
	return r.hides != nil && (column.Generated || r.hides(column.Name))
}
