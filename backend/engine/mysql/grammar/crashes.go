package grammar

import (
	"math/big"
	"slices"

	"drawbridge/backend/fault"
)

// This file refuses the shapes of query that crash MariaDB 10.11, or make it allocate without end.

func (r *reader) crashes(shape, hint string, args ...any) {
	if r.server.MariaDB {
		r.fail(fault.New(fault.Refused, "%s can crash MariaDB", shape).WithHint(hint, args...))
	}
}

// checkSecondOrder judges the ORDER BY that follows a query in parentheses.
func (r *reader) checkSecondOrder(open, order, end int) {
	for r.At(open+1).Is("(") && r.After(open+1) == r.Closer(open) {
		open++
	}
	closing := r.Closer(open)
	if r.At(open).Is("(") && r.Find(open+1, closing, "order", "limit", "offset", "fetch") < closing &&
		slices.ContainsFunc(r.Tokens[order:end], func(t token) bool { return t.IsAny("select", "values") }) {
		r.crashes("a subquery in the ORDER BY of a query in parentheses that has its own ORDER BY or LIMIT",
			"Write SELECT * FROM (...) AS t ORDER BY ... instead.")
	}
}

// unions describes those that lie around the reader, inside a recursive clause.
type unions struct {
	depth         int
	all, underAll bool // whether the innermost is a UNION ALL, and whether another is
}

// enterUnion takes in the query from i to end, if it is one.
func (r *reader) enterUnion(i, end int, outer unions) unions {
	inner := outer
	for ; i < end; i = r.After(i) {
		if r.At(i).IsAny("union", "except", "intersect") {
			all := inner != outer && inner.all || r.At(i+1).Is("all")
			inner = unions{outer.depth + 1, all, outer.all || outer.underAll}
		}
	}
	return inner
}

// reference is a bare name in a FROM clause of a statement that has CTEs.
type reference struct {
	name   string
	means  *cte // nil for a table
	within *cte // nil in the main query
	unions unions
}

func (r *reader) noteReference(name string, means *cte, where cteScope) {
	r.references = append(r.references, reference{name, means, where.within, where.unions})
	if means == nil || where.within == nil {
		return
	}
	for _, c := range where.all {
		c.exposed = true
	}
}

// checkCycles judges the CTEs of the statement that was just read. MariaDB copies a CTE's body for each reading
// after the first, and so goes round for ever where CTEs lead back to each other in a way that it did not foresee.
func (r *reader) checkCycles() {
	ctes, references := r.ctes, r.references
	r.ctes, r.references = nil, nil
	if len(ctes) == 0 || !r.server.MariaDB || r.err != nil {
		return
	}
	for _, c := range ctes {
		if c.parent != nil {
			c.parent.addEdge(c)
		}
	}
	for _, m := range references {
		if m.means == nil {
			continue
		}
		if m.means.readers = append(m.means.readers, m.within); m.within != nil {
			m.within.addEdge(m.means)
		}
	}
	closeTransitively(ctes)
	if slices.ContainsFunc(references, reference.recursesTooDeep) {
		r.crashes("recursion from an inner UNION or an inner WITH",
			"Write the CTE as one flat UNION, with no WITH or UNION around its reading of itself.")
	} else if n := slices.IndexFunc(ctes, func(c *cte) bool { return c.isEnteredElsewhere(ctes) }); n >= 0 {
		r.crashes("a circle of recursive CTEs that reads one of them twice",
			"Write it as one recursive CTE, or read %s and no other from outside the circle.", ctes[n].name)
	} else if c := mistakenInCycle(ctes, references); c != nil {
		r.crashes("a CTE that is named like something that it depends on,"+
			" among CTEs that are read twice or not at all,",
			"Rename the CTE %s, so that no table and no other CTE has its name.", c.name)
	}
}

// mistakenInCycle finds a CTE that closes a cycle by standing in for something else. MariaDB looks up the names
// in a copy again, from where it is read.
func mistakenInCycle(ctes []*cte, references []reference) *cte {
	standIns := map[string][]*cte{}
	for _, c := range ctes {
		if c.exposed {
			standIns[c.name] = append(standIns[c.name], c)
		}
	}
	type mistake struct{ within, standIn *cte }
	var mistakes []mistake
	seen := map[reference]bool{}
	for _, m := range references {
		if m.within == nil || seen[m] || m.means != nil && (m.means == m.within || m.means.parent == m.within) {
			continue
		}
		seen[m] = true
		for _, c := range standIns[m.name] {
			if c != m.means && (c != m.within || c.parent != nil) {
				m.within.addEdge(c)
				mistakes = append(mistakes, mistake{m.within, c})
			}
		}
	}
	closeTransitively(ctes)
	var copied big.Int
	for _, c := range ctes {
		if c.uses() != 1 || c.overlooked { // an unused one is copied too
			copied.SetBit(&copied, c.number, 1).Or(&copied, &c.reachable)
		}
	}
	for _, m := range mistakes {
		if copied.Bit(m.within.number) == 1 && m.standIn.reaches(m.within) {
			return m.standIn
		}
	}
	return nil
}

func (m reference) recursesTooDeep() bool {
	if m.means == nil || m.within == nil || !m.means.reaches(m.within) {
		return false
	}
	return m.within.parent == m.means || m.unions.depth > 1 && (m.unions.underAll || m.means != m.within)
}

// uses counts the readings outside its own body.
func (c *cte) uses() int { return c.countReaders(func(reader *cte) bool { return reader != c }) }

func (c *cte) countReaders(chosen func(*cte) bool) (count int) {
	for _, reader := range c.readers {
		if chosen(reader) {
			count++
		}
	}
	return count
}

// isEnteredElsewhere reports whether the CTE is read twice in its cycle, and is not the only way into it.
func (c *cte) isEnteredElsewhere(ctes []*cte) bool {
	inCycle := func(other *cte) bool { return other != nil && c.reaches(other) && other.reaches(c) }
	inside := c.countReaders(inCycle)
	return inside > 1 && slices.ContainsFunc(ctes, func(other *cte) bool {
		return other != c && inCycle(other) &&
			(inside == len(c.readers) || other.uses() == 0 || other.countReaders(inCycle) < len(other.readers))
	})
}

func (c *cte) reaches(other *cte) bool { return c.reachable.Bit(other.number) == 1 }

func (c *cte) addEdge(to *cte) { c.reachable.SetBit(&c.reachable, to.number, 1) }

// closeTransitively lets each CTE reach all that those which it reaches do.
func closeTransitively(ctes []*cte) {
	for _, via := range ctes {
		for _, c := range ctes {
			if c.reaches(via) {
				c.reachable.Or(&c.reachable, &via.reachable)
			}
		}
	}
}
