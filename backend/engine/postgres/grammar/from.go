package grammar

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// rangeKind is what an alias stands for, anywhere in the text.
type rangeKind uint8

const (
	rowRange    rangeKind = 1 << iota
	tableRange            // a relation, with its own columns' names
	scalarRange           // a function in FROM or a parameter, whose value may be of any type
)

func (w *walker) fromItem(item *ast.Node, into *fromList) {
	switch n := item.GetNode().(type) {
	case *ast.Node_RangeVar:
		into.add(n.RangeVar, w.table(n.RangeVar, engine.Bare))
	case *ast.Node_RangeTableSample:
		sample := n.RangeTableSample
		table := sample.Relation.GetRangeVar()
		into.add(table, w.table(table, engine.Fixed))
		w.call(engine.FunctionCall, nameOf(sample.Method), -1, &CallDetail{})
		w.fields(reflect.ValueOf(sample).Elem(), &sample.Relation)
	case *ast.Node_JoinExpr:
		w.join(n.JoinExpr, into)
	case *ast.Node_RangeSubselect:
		w.noteRange(n.RangeSubselect.Alias.GetAliasname(), rowRange)
		into.opaque = true
		w.visit(item)
	case *ast.Node_RangeFunction:
		first := n.RangeFunction.Functions[0].GetList().GetItems()[0]
		alias := cmp.Or(n.RangeFunction.Alias.GetAliasname(), nameOf(first.GetFuncCall().GetFuncname()).Object)
		if n.RangeFunction.Coldeflist != nil {
			w.noteRange(alias, rowRange)
		} else {
			w.noteRange(alias, scalarRange)
		}
		// The name of a call that special syntax makes depends on the server's version.
		special := n.RangeFunction.Alias == nil &&
			first.GetFuncCall().GetFuncformat() == ast.CoercionForm_COERCE_SQL_SYNTAX
		w.unnamedScalars = w.unnamedScalars || alias == "" || special
		into.opaque = true
		w.visit(item)
	default:
		into.opaque = true
		w.unnamedScalars = true
		w.visit(item)
	}
}

func (w *walker) join(n *ast.JoinExpr, into *fromList) {
	start, wasOpaque := len(into.tables), into.opaque
	into.opaque = false
	w.fromItem(n.Larg, into)
	w.fromItem(n.Rarg, into)
	into.merged = into.merged || n.IsNatural || n.UsingClause != nil
	// ON sees only the tables of its own join.
	w.from = &fromList{tables: slices.Clip(into.tables[start:]), opaque: into.opaque, merged: into.merged}
	w.visit(n.Quals)
	if n.IsNatural {
		w.operatorNamed("=", Argument{}, Argument{})
	}
	for _, column := range n.UsingClause {
		side := w.column("", column.GetString_().GetSval())
		w.operatorNamed("=", side, side)
	}
	w.from = nil
	w.noteRange(n.JoinUsingAlias.GetAliasname(), rowRange)
	into.opaque = into.opaque || wasOpaque
	if n.Alias != nil {
		w.noteRange(n.Alias.Aliasname, rowRange)
		into.tables, into.opaque = slices.Clip(into.tables[:start]), true
	}
}

// table records a name in FROM, and reports whether it is a relation's and not a CTE's.
func (w *walker) table(n *ast.RangeVar, place engine.Place) bool {
	if n.Schemaname == "" && slices.ContainsFunc(w.ctes, func(bound map[string]bool) bool { return bound[n.Relname] }) {
		w.noteRange(cmp.Or(n.Alias.GetAliasname(), n.Relname), rowRange)
		w.cteNames = append(w.cteNames, n.Relname)
		return false
	}
	w.relation(n, policy.Select, place)
	return true
}

func (w *walker) relation(n *ast.RangeVar, actions policy.Action, place engine.Place) *engine.RelationRef {
	ref := engine.RelationRef{
		Name: relationName(n), Actions: actions, Alias: n.Alias.GetAliasname(), Place: place, Only: !n.Inh,
	}
	kind := tableRange
	if n.Alias.GetColnames() != nil {
		kind = rowRange
	}
	w.noteRange(cmp.Or(ref.Alias, n.Relname), kind)
	first, last := w.nameTokens(n)
	if ref.Only && w.tokens.At(first-1).Is("(") {
		first, last = first-1, last+1
	}
	if ref.Only {
		first--
	} else if w.tokens.At(last + 1).Is("*") {
		last++
	}
	if place == engine.Bare && n.Alias != nil {
		ref.Place = engine.Aliased
	} else if place == engine.Bare && w.tokens.At(first-1).Is("table") {
		ref.Place, first = engine.TableCommand, first-1
	}
	ref.Span = sqltext.Span{Start: w.tokens.At(first).Start, End: w.tokens.At(last).End}
	w.names.Relations = append(w.names.Relations, ref)
	return &w.names.Relations[len(w.names.Relations)-1]
}

func relationName(n *ast.RangeVar) engine.Name {
	return engine.Name{Database: n.Catalogname, Schema: n.Schemaname, Object: n.Relname}
}

// nameTokens finds the first and last token of a dotted name.
func (w *walker) nameTokens(n *ast.RangeVar) (first, last int) {
	first, found := slices.BinarySearchFunc(w.tokens, int(n.Location),
		func(t sqltext.Token, at int) int { return t.Start - at })
	if !found {
		w.fail(fault.New(fault.Refused, "the SQL could not be read"))
	}
	for last = first; ; last += 2 {
		if w.tokens.At(last).Class == sqltext.Escaped && w.tokens.At(last+1).Is("uescape") {
			last += 2
		}
		if !w.tokens.At(last + 1).Is(".") {
			return first, last
		}
	}
}

func (w *walker) noteRange(name string, kind rangeKind) {
	if name == "" {
		return
	}
	if w.ranges == nil {
		w.ranges = map[string]rangeKind{}
	}
	w.ranges[name] |= kind
}

// fromList is the FROM clause that an expression's columns are sought in first.
type fromList struct {
	tables []FromTable
	opaque bool // it also has subqueries, functions or renamed columns
	merged bool // by USING or NATURAL
}

type FromTable struct {
	Alias string
	Name  engine.Name
}

func (f *fromList) add(n *ast.RangeVar, isRelation bool) {
	if !isRelation || n.Alias.GetColnames() != nil {
		f.opaque = true
		return
	}
	f.tables = append(f.tables, FromTable{cmp.Or(n.Alias.GetAliasname(), n.Relname), relationName(n)})
}
