package postgres

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// typeRow has the kinds of pg_type: c is composite, d a domain, r and m ranges.
type typeRow struct {
	OID           oid.OID
	Kind, Element string
}

type rowTypeRow struct {
	OID          oid.OID
	Schema, Name string
}

// carriersRow describes a type without its domains and arrays.
type carriersRow struct {
	Core           oid.OID
	Array          bool
	Kind, Category string
	// Carriers are the types whose values can hold or stand in for one of Core.
	Carriers []oid.OID
}

func (r *resolver) note(types ...oid.OID) {
	for _, typ := range types {
		if !typ.IsBuiltin() || typ == oid.Record {
			r.present[typ] = true
		}
	}
}

func (r *resolver) shape(typ oid.OID) carriersRow {
	return get[carriersRow](r, keyOf(carriersFact, typ))
}

// occurs reports whether the text can have a value of the type, other than by an implicit cast or from a literal.
func (r *resolver) occurs(typ oid.OID) bool {
	if typ.IsBuiltin() || r.present[typ] || r.present[grammar.EveryType] {
		return true
	}
	shape := r.shape(typ)
	return shape.Core.IsBuiltin() || shape.Kind == "m" || shape.Kind == "c" && r.present[oid.Record] ||
		slices.ContainsFunc(shape.Carriers, func(carrier oid.OID) bool { return r.present[carrier] })
}

// core is what is left of a type without its domains and arrays.
func (r *resolver) core(typ oid.OID) (core oid.OID, array bool) {
	if typ.Family() != 0 {
		return typ, false
	}
	shape := r.shape(typ)
	return shape.Core, shape.Array
}

// holds reports whether a value of one type may be, or be made of, a value of another.
func (r *resolver) holds(whole, part oid.OID) bool {
	if whole == part || whole.Family() != 0 || whole == oid.Unknown {
		return whole == part
	}
	shape := r.shape(whole)
	if core, _ := r.core(part); core == shape.Core || core.IsBuiltin() {
		return core == shape.Core || shape.Kind == "c"
	}
	return slices.Contains(r.shape(part).Carriers, whole)
}

func (r *resolver) anyHolds(wholes map[oid.OID]bool, part oid.OID) bool {
	for whole := range wholes {
		if r.holds(whole, part) {
			return true
		}
	}
	return false
}

func (r *resolver) findType(name engine.Name) typeRow {
	for _, key := range r.keys(typeFact, name) {
		if typ := get[typeRow](r, key); typ.OID != 0 {
			return typ
		}
	}
	return typeRow{}
}

// isCast reports whether a call that no function answers is a cast, as uuid(x) and (x).uuid are.
func (r *resolver) isCast(call engine.CallRef) bool {
	if call.Arity != 1 || grammar.DetailOf(call).OnRow {
		return false
	}
	typ := r.findType(call.Name)
	return typ.OID != 0 && typ.Kind != "c"
}

// cast finds a type. The routines that casts run are among the implied ones.
func (r *resolver) cast(call engine.CallRef) engine.Callees {
	detail, callees := grammar.DetailOf(call), engine.Callees{Builtin: engine.AllowedBuiltin}
	switch {
	case detail.Mention == grammar.FilledColumns:
		r.fill(call.Name, detail.Columns)
		return callees
	case detail.Mention == grammar.LongName, detail.Mention == grammar.CapitalName:
		r.checkEncoding(detail.Mention)
		return callees
	case detail.Mention != 0 && detail.Converted:
		r.named[detail.Mention] = true
		return callees
	case detail.Mention != 0:
		r.note(detail.Mention)
		return callees
	}
	typ := r.findType(call.Name)
	switch {
	case typ.OID == 0 && detail.Stored:
		return callees // %TYPE can follow a variable's name
	case typ.OID == 0:
		return engine.Callees{}
	case !detail.Stored && typ.OID.IsBuiltin() &&
		sqltext.InList(lookupTypes, strings.TrimPrefix(call.Name.Object, "_")):
		callees.Builtin = engine.ForbiddenBuiltin
	}
	r.named[typ.OID] = true
	r.note(typ.OID)
	kinds := typ.Kind + typ.Element
	mayHaveRows := strings.Contains(kinds, "c") || !typ.OID.IsBuiltin() && strings.ContainsAny(kinds, "drm")
	if !mayHaveRows || detail.Stored && r.hides == nil {
		return callees
	}
	var refs []engine.RelationRef
	for _, table := range get[[]rowTypeRow](r, keyOf(tablesFact, typ.OID)) {
		refs = append(refs, engine.RelationRef{Name: engine.Name{Schema: table.Schema, Object: table.Name}})
		callees.ByField = detail.ByField && table.OID == typ.OID
	}
	callees.RowTypes = r.relations(refs)
	if slices.Contains(callees.RowTypes, nil) {
		return engine.Callees{} // another session's table
	}
	return callees
}

// checkEncoding refuses a name that the grammar has marked, where the encoding makes the name uncertain: the server
// cuts a name at 63 of its own bytes, and folds by its locale when each character is one byte.
func (r *resolver) checkEncoding(mark oid.OID) {
	encoding := r.conn.driver.ParameterStatus("server_encoding")
	switch {
	case r.err != nil, encoding == "UTF8":
	case mark == grammar.LongName:
		r.err = fault.New(fault.Refused, "a name is longer than %d bytes", grammar.MaxName)
	case encoding != "SQL_ASCII":
		r.err = fault.New(fault.Refused,
			"in this database's encoding, a name with a capital outside A to Z needs double quotes")
	}
}
