package grammar

import "drawbridge/backend/engine/sqltext"

// These are the parts of a PL/pgSQL body that declare variables and give them values.

func (r *blockReader) declarations() {
	for r.err == nil && !r.Peek(0).Is("begin") {
		if r.take("declare") || r.label() {
			continue
		}
		name := *r.Next()
		r.assigns(sqltext.Tokens{name})
		switch {
		case r.take("alias"):
			r.targets(";")
		case r.sees("no", "scroll", "cursor"):
			r.cursors[folded(name)] = true
			r.through("cursor")
			if r.take("(") {
				for more := true; more && r.err == nil; more = r.take(",") {
					r.Index++
					r.variableType(false, ",", ")")
				}
				r.take(")")
			}
			r.through("for", "is")
			r.query(";")
		default:
			r.take("constant")
			r.variableType(r.usedByField(name), "collate", "not", "default", ":", "=", ";")
			r.until("default", "=", ";")
			if r.take("default", "=") {
				r.values(r.until(";"))
			}
		}
		r.Index++
	}
}

// usedByField reports whether, but for its declaration, a variable's name is always followed by that of a field.
func (r *blockReader) usedByField(name sqltext.Token) bool {
	if r.wholeUses == nil {
		r.wholeUses = map[string]int{}
		for i, word := range r.Tokens {
			if isName(word) && (!r.At(i+1).Is(".") || !isName(*r.At(i + 2))) {
				r.wholeUses[folded(word)]++
			}
		}
	}
	// A name with escapes could be any, and a long one has other forms.
	return r.wholeUses[folded(name)] == 1 && r.wholeUses[""] == 0 && len(name.Text) < MaxName/2
}

func (r *blockReader) variableType(byField bool, ends ...string) {
	start := r.Index
	typ := r.until(append(ends, "%")...)
	if r.take("%") {
		if r.Peek(0).Is("type") { // of another variable, or of a table's column
			typ, byField = r.text[r.Tokens[start].Start:r.Tokens[max(start, r.Index-3)].Start], true
		}
		r.until(ends...)
	}
	if typ != "" {
		r.byField = byField
		r.values("CAST(NULL AS " + typ + "\n)")
		r.byField = false
	}
}

// assignment reads "target := value", where the target may have fields and subscripts.
func (r *blockReader) assignment() bool {
	next := r.Peek(1)
	if r.Peek(0).Class == sqltext.Symbol || !next.IsAny(":", "=", ".", "[") ||
		next.Is(".") && r.Peek(2).Class == sqltext.Number {
		return false
	}
	start := r.Index
	r.Index++
	for r.Peek(0).IsAny(".", "[") && r.err == nil {
		if r.take(".") {
			r.Index++
		} else if r.take("[") {
			r.values("x[" + r.through("]") + "]")
		}
	}
	end := r.Index
	r.take(":")
	if !r.take("=") {
		r.fail(unparsed)
		return true
	}
	r.assigns(r.Tokens[start:end])
	r.values(r.until(";"))
	return true
}

// targets reads the variables that a statement gives values to.
func (r *blockReader) targets(ends ...string) {
	if start := r.Index; r.until(ends...) != "" {
		r.assigns(r.Tokens[start:r.Index])
	}
}

// assigns notes the targets whose types no declaration names: a trigger's row, and the fields of records.
func (r *blockReader) assigns(targets sqltext.Tokens) {
	isRow := func(word sqltext.Token) bool {
		return r.row != nil && (word.Class == sqltext.Escaped || sqltext.InList("new old", folded(word)))
	}
	for i, word := range targets {
		switch {
		case isRow(word) && word.Class != sqltext.Escaped && targets.At(i+1).Is("."):
			r.row.fields = append(r.row.fields, folded(targets.At(i+2)))
		case isRow(word):
			r.row.whole = true
			r.mention(AnyField)
		case word.Is(".") && !isRow(targets.At(i-1)):
			r.mention(AnyField)
		}
	}
}

// reservedWords end a dotted name in PL/pgSQL, though they do not in SQL.
const reservedWords = "all begin by case declare else end execute for foreach from if in into loop not null or " +
	"strict then to using when while"

// into reads the clause that the words start with. The server leaves the rest of an odd target in the statement.
func (r *blockReader) into(words sqltext.Tokens) sqltext.Span {
	last := 1
	if words.At(last).Is("strict") {
		last++
	}
	for parts := 1; ; last += 2 {
		word := words.At(last)
		reserved := word.Class == sqltext.Word && sqltext.InList(reservedWords, folded(word))
		if !isName(word) && word.Class != sqltext.Variable || parts > 3 || reserved {
			r.fail(unparsed)
			return words[0].Span
		}
		parts++
		if words.At(last + 1).Is(",") {
			parts = 1
		} else if !words.At(last + 1).Is(".") {
			r.assigns(words[:last+1])
			return sqltext.Span{Start: words[0].Start, End: word.End}
		}
	}
}
