package grammar

import (
	"math/big"
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

const maxCTEs = 1000

type cte struct {
	name   string // folded as the server compares it
	body   int    // the index of its opening parenthesis
	parent *cte   // the one whose body defines it

	// The rest is for checkCycles.
	number     int     // among those of the statement
	reachable  big.Int // a bit for each that its body defines or reads
	readers    []*cte  // one for each reading; nil stands for the main query
	overlooked bool    // the server may take a reading of it for a table's
	exposed    bool    // it is in sight where one CTE reads another
}

// cteScope is where the reader stands among the CTEs.
type cteScope struct {
	all []*cte // those that a name may mean, innermost last
	// certain is the index from which every server version looks the names up. One before it may be a table.
	certain   int
	within    *cte // the innermost one whose body this is
	recursive bool // that body, or one around it, is of a recursive clause
	unions    unions
}

func (r *reader) foldCTE(name string) string {
	if r.server.MariaDB || r.server.FoldsNames {
		return lowerASCII(name)
	}
	return name
}

// findCTE returns the index of the CTE that a name in FROM means, or -1.
func (r *reader) findCTE(name engine.Name, ctes cteScope) int {
	if name.Schema != "" || len(r.ctes) == 0 {
		return -1
	}
	folded := r.foldCTE(name.Object)
	for n, c := range slices.Backward(ctes.all) {
		if c.name == folded {
			c.overlooked = c.overlooked || n < ctes.certain
			r.noteReference(folded, c, ctes)
			return n
		}
	}
	r.noteReference(folded, nil, ctes)
	return -1
}

// startsWith tells a WITH clause from WITH ROLLUP and its kin.
func (r *reader) startsWith(i int) bool {
	return r.At(i).Is("with") && (r.At(i+1).Is("recursive") || r.At(i+1).isName() && r.At(i+2).IsAny("as", "("))
}

// with reads a WITH clause. A CTE sees those before it; under RECURSIVE also itself, and on MariaDB those after.
// Under a second WITH, both servers lose sight of the first in many shapes of query, and then read the table.
func (r *reader) with(i int, outer cteScope) (int, cteScope) {
	recursive := r.At(i + 1).Is("recursive")
	if recursive {
		i++
	}
	inner := outer
	inner.all, inner.certain = slices.Clip(outer.all), len(outer.all)
	for more := true; more; more = r.At(i).Is(",") {
		name := i + 1
		if i = name + 1; r.At(i).Is("(") {
			i = r.columnList(i)
		}
		if !r.At(name).isName() || !r.SeesAt(i, "as", "(") {
			return r.unexpected(i), outer
		}
		r.replace(name, name+1, plainName)
		c := &cte{name: r.foldCTE(r.At(name).Name()), body: i + 1, parent: outer.within, number: len(r.ctes)}
		inner.all, r.ctes = append(inner.all, c), append(r.ctes, c)
		i = r.cycleClause(r.After(i + 1))
	}
	if len(r.ctes) > maxCTEs {
		return r.fail(fault.New(fault.Refused, "the SQL has more than %d CTEs", maxCTEs)), outer
	}
	for n, c := range inner.all[len(outer.all):] {
		seen := len(outer.all) + n
		if recursive && r.server.MariaDB {
			seen = len(inner.all)
		} else if recursive {
			seen++
		}
		body := cteScope{all: inner.all[:seen], certain: inner.certain, within: c, unions: outer.unions}
		body.recursive = recursive || outer.recursive
		r.walk(c.body+1, r.Closer(c.body), body, inExpression)
	}
	// MySQL forgets this clause when another leads the query in parentheses that follows it.
	if r.At(i).Is("(") && r.At(r.SkipAny(i, "(")).Is("with") {
		inner.certain = len(inner.all)
	}
	return i, inner
}

// cycleClause passes MariaDB's CYCLE columns RESTRICT, if it stands at first.
func (r *reader) cycleClause(first int) int {
	if !r.At(first).Is("cycle") {
		return first
	}
	i := first + 1
	for r.At(i).isName() && r.At(i+1).Is(",") {
		i += 2
	}
	if !r.At(i + 1).Is("restrict") {
		return r.unexpected(i)
	}
	r.replace(first, i+2, " ")
	return i + 2
}
