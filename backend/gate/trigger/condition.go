package trigger

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// truth is what is known of a condition without the row.
type truth uint8

const (
	never truth = iota
	maybe
	always
)

// event is the statement that fires a trigger.
type event struct {
	relation *engine.Relation
	action   policy.Action // several bits where it is not known which
	changed  []string      // the columns that an update may change; nil for any
	// restores says that an undo inserts the row, with a value for every column.
	restores bool
}

func (e event) mayChange(column string) bool {
	known := e.relation.Column(column)
	computed := known == nil || known.Generated || known.Maintained
	return e.action != policy.Update || e.changed == nil || computed || among(e.changed, column)
}

// given reports whether the new row is sure to have a value in the column.
func (e event) given(column string) bool {
	known := e.relation.Column(column)
	return e.restores && known != nil && (!known.Nullable || among(e.relation.Key, column))
}

func (e event) evaluate(condition sqltext.Tokens) truth {
	if alternatives := split(condition, "or"); len(alternatives) > 1 {
		return slices.Max(e.evaluateEach(alternatives))
	}
	if terms := split(condition, "and"); len(terms) > 1 {
		return slices.Min(e.evaluateEach(terms))
	}
	switch {
	case condition.At(0).Is("(") && len(inside(condition)) == len(condition)-2:
		return e.evaluate(inside(condition))
	case condition.At(0).Is("not") && e.evaluate(condition[1:]) == always:
		return never // the reverse does not hold: a condition that is never true may be NULL
	case condition.At(0).Is("tg_op"):
		return e.testOperation(condition)
	}
	return e.testColumn(withoutCasts(condition))
}

func (e event) evaluateEach(conditions []sqltext.Tokens) (truths []truth) {
	for _, condition := range conditions {
		truths = append(truths, e.evaluate(condition))
	}
	return truths
}

// testOperation evaluates a comparison of PostgreSQL's TG_OP with constants.
func (e event) testOperation(condition sqltext.Tokens) truth {
	var listed policy.Action
	var rest sqltext.Tokens
	for _, token := range condition[1:] {
		if token.Class == sqltext.String {
			listed |= policy.ActionNamed(strings.ToLower(token.Name()))
		} else if !token.IsAny("(", ")", ",") {
			rest = append(rest, token)
		}
	}
	switch operator(rest) {
	case "=", "in":
	case "<>", "!=", "notin":
		listed = policy.Writes &^ listed
	default:
		return maybe
	}
	switch e.action & listed {
	case 0:
		return never
	case e.action:
		return always
	}
	return maybe
}

// testColumn evaluates "NEW.c IS NULL", and comparisons of NEW.c with OLD.c.
func (e event) testColumn(condition sqltext.Tokens) truth {
	const width = len("n.c")
	column := field(condition, 0, "new", "old")
	if column == "" {
		return maybe
	}
	if condition[0].Is("new") && operator(condition[width:]) == "isnull" && e.given(column) {
		return never
	}
	last := len(condition) - width
	if last <= width || !strings.EqualFold(field(condition, last, "new", "old"), column) || e.mayChange(column) {
		return maybe
	}
	switch operator(condition[width:last]) {
	case "<>", "!=", "<", ">", "isnot", "isdistinctfrom":
		return never
	case "<=>", "is", "isnotdistinctfrom":
		return always
	}
	return maybe
}

// operator runs the tokens together, in lower case.
func operator(tokens sqltext.Tokens) (text string) {
	for _, token := range tokens {
		text += strings.ToLower(token.Text)
	}
	return text
}

// withoutCasts drops the parentheses and the ::text with which PostgreSQL prints a comparison of two varchars.
func withoutCasts(tokens sqltext.Tokens) (kept sqltext.Tokens) {
	for i, token := range tokens {
		if !token.IsAny("(", ")", ":") && (!token.Is("text") || !tokens.At(i-1).Is(":")) {
			kept = append(kept, token)
		}
	}
	return kept
}
