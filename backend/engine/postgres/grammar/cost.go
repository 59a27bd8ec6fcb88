package grammar

import "drawbridge/backend/engine/sqltext"

// tooCostly estimates the parser's work in tokens. It backtracks in two places, and nesting multiplies them:
// it reads the arguments of a few functions twice, and tries each of the parentheses that open before a SELECT
// as that SELECT's own. Parentheses around anything else cost nothing more.
func tooCostly(tokens sqltext.Tokens) bool {
	type group struct {
		open int
		cost int // of reading it
		// trial is the cost of trying its first part as a subquery, and first is that part's own cost.
		trial, first int
		continues    bool // what follows the first part can go on with a SELECT
	}
	budget := 300_000 + 4*len(tokens)
	stack := []group{{open: -2}}
	closeGroup := func(at int) {
		g, parent := stack[len(stack)-1], &stack[len(stack)-2]
		stack = stack[:len(stack)-1]
		failure := 20 + tokens[g.open].Start/100 // the parser counts the characters before each error
		cost, trial := g.cost, 0
		switch {
		case tokens.At(g.open+1).IsAny("select", "values", "with", "table"):
			trial = cost
		case g.trial > 0:
			trial = g.trial + 1
			if g.continues {
				trial += cost - g.first
			}
			cost += g.trial + failure
		}
		if tokens.At(g.open-1).IsAny("substring", "overlay", "json_object") {
			cost = 2*cost + failure
		}
		parent.cost += cost
		if parent.open == g.open-1 {
			parent.trial, parent.first = trial, cost
			parent.continues = tokens.At(at+1).IsAny("union", "intersect", "except", "order", "limit", "offset",
				"fetch", "for")
		}
	}
	for i := 0; i < len(tokens) || len(stack) > 1; i++ {
		switch {
		case tokens.At(i).Is("("):
			stack = append(stack, group{open: i})
		case len(stack) > 1 && (i >= len(tokens) || tokens[i].Is(")")):
			closeGroup(i)
		}
		stack[len(stack)-1].cost++
		if stack[len(stack)-1].cost > budget {
			return true
		}
	}
	return false
}
