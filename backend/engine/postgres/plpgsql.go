package postgres

import (
	"strings"

	"drawbridge/backend/sqltext"
)

// blockReader takes a PL/pgSQL body apart as the server does: at each statement's first word, and then at the
// keyword or semicolon that ends an expression. Every piece that can hold SQL goes to the SQL parser. The
// parser's own PL/pgSQL reader needs a catalogue for %ROWTYPE and custom types, which this one does not.
type blockReader struct {
	*walker
	text    string
	words   sqltext.Tokens
	at      int
	cursors map[string]bool
}

func (w *walker) procedural(body string) {
	words, err := syntax.Scan(body, sqltext.DefinitionLimits)
	if err != nil {
		w.fail(err)
		return
	}
	w.variables = true
	r := &blockReader{walker: w, text: body, words: words, cursors: map[string]bool{}}
	for r.take("#") {
		r.at += 2 // a compiler option and its value
	}
	for r.at < len(words) && w.err == nil {
		r.statement()
	}
}

func (r *blockReader) peek(ahead int) sqltext.Token { return r.words.At(r.at + ahead) }

func (r *blockReader) take(words ...string) bool {
	found := r.peek(0).IsAny(words...)
	if found {
		r.at++
	}
	return found
}

// until returns the text before the first of the words outside brackets, and stops at that word.
func (r *blockReader) until(ends ...string) string {
	start := r.at
	for depth := 0; r.at < len(r.words); r.at++ {
		switch word := r.peek(0); {
		case depth == 0 && word.IsAny(ends...) && (word.Class == sqltext.Symbol || !r.peek(-1).Is(".")):
			return r.text[r.words[start].Start:word.Start]
		case word.IsAny("(", "["):
			depth++
		case word.IsAny(")", "]"):
			depth--
		}
	}
	r.fail(unparsed)
	return ""
}

// through is until, and takes the word too.
func (r *blockReader) through(ends ...string) string {
	text := r.until(ends...)
	r.at++
	return text
}

func (r *blockReader) values(list string) {
	if list != "" {
		r.script("SELECT " + list)
	}
}

func (r *blockReader) label() bool {
	found := r.peek(0).Is("<") && r.peek(1).Is("<")
	if found {
		r.at += len("<<x>>")
	}
	return found
}

func (r *blockReader) statement() {
	if r.label() || r.assignment() {
		return
	}
	switch {
	case r.take("declare"):
		r.declarations()
	case r.take("begin", "else", "loop", "exception", ";"):
	case r.take("end"):
		r.take("if", "loop", "case")
		if r.at < len(r.words) && !r.peek(0).Is(";") {
			r.at++ // its label
		}
	case r.take("if", "elsif", "elseif", "when"):
		for r.peek(0).Is("sqlstate") && r.peek(1).Class == sqltext.String || r.peek(1).Is("or") && r.peek(2).Is("sqlstate") && r.peek(0).Class == sqltext.Word {
			r.at += 2 // an exception's conditions
			r.take("or")
		}
		r.values(r.through("then"))
	case r.take("case"):
		r.values(r.until("when"))
		r.operatorNamed("=", argument{}, anything)
	case r.take("while"):
		r.values(r.through("loop"))
	case r.take("foreach"):
		r.through("array")
		r.values(r.through("loop"))
	case r.take("for"):
		r.through("in")
		r.loop()
	case r.take("exit", "continue"):
		if r.until("when", ";"); r.take("when") {
			r.values(r.until(";"))
		}
	case r.take("return"):
		if r.take("query") {
			r.query(";")
			return
		}
		r.take("next")
		r.values(r.until(";"))
	case r.take("raise"):
		r.raise()
	case r.take("perform", "assert"):
		r.values(r.until(";"))
	case r.take("open"):
		for r.peek(1).Is(".") {
			r.at += 2
		}
		if r.cursor("no", "scroll", "for", ";"); !r.take(";") {
			r.through("for")
			r.query(";")
		}
	case r.take("fetch", "move"):
		r.take("next", "prior", "first", "last", "absolute", "relative", "forward", "backward")
		r.take("all")
		r.values(r.until("from", "in", "into", ";"))
		r.until(";")
	case r.take("get", "close", "null"):
		r.until(";")
	default:
		r.query(";")
	}
}

// assignment reads "target := value", where the target may have fields and subscripts.
func (r *blockReader) assignment() bool {
	next := r.peek(1)
	if r.peek(0).Class == sqltext.Symbol || !next.IsAny(":", "=", ".", "[") || next.Is(".") && r.peek(2).Class == sqltext.Number {
		return false
	}
	r.at++
	for r.peek(0).IsAny(".", "[") && r.err == nil {
		if r.take(".") {
			r.at++
		} else if r.take("[") {
			r.values("x[" + r.through("]") + "]")
		}
	}
	if r.take(":"); !r.take("=") {
		r.fail(unparsed)
	}
	r.values(r.until(";"))
	return true
}

func (r *blockReader) declarations() {
	for r.err == nil && !r.peek(0).Is("begin") {
		if r.take("declare") || r.label() {
			continue
		}
		name := r.peek(0)
		r.at++
		switch {
		case r.take("alias"):
			r.until(";")
		case r.peek(0).IsAny("no", "scroll", "cursor"):
			r.cursors[strings.ToLower(name.Name())] = true
			if r.through("cursor"); r.take("(") {
				for more := true; more && r.err == nil; more = r.take(",") {
					r.at++
					r.variableType(",", ")")
				}
				r.take(")")
			}
			r.through("for", "is")
			r.query(";")
		default:
			r.take("constant")
			r.variableType("collate", "not", "default", ":", "=", ";")
			if r.until("default", "=", ";"); r.take("default", "=") {
				r.values(r.until(";"))
			}
		}
		r.at++
	}
}

func (r *blockReader) variableType(ends ...string) {
	start := r.at
	typ := r.until(append(ends, "%")...)
	if r.take("%") {
		if r.peek(0).Is("type") { // of another variable, or of a table's column
			typ = r.text[r.words[start].Start:r.words[max(start, r.at-3)].Start]
		}
		r.until(ends...)
	}
	if typ != "" {
		r.values("CAST(NULL AS " + typ + "\n)")
	}
}

// cursor reads a declared cursor's name and arguments.
func (r *blockReader) cursor(ends ...string) {
	r.at++
	if arguments := r.until(ends...); arguments != "" {
		r.values("pg_catalog.concat" + arguments) // which, unlike a list, takes "name := value"
	}
}

func (r *blockReader) loop() {
	defer r.take("loop")
	if r.cursors[strings.ToLower(r.peek(0).Name())] && r.peek(1).IsAny("(", "loop") {
		r.cursor("loop")
		return
	}
	r.take("reverse")
	start := r.at
	r.until("loop")
	for i := start; i < r.at && r.err == nil; i++ {
		word := r.words[i]
		dots := strings.Index(r.text[word.Start:min(word.End+1, len(r.text))], "..")
		if dots < 0 || word.Class != sqltext.Number && word.Class != sqltext.Symbol {
			continue
		}
		r.values(r.text[r.words[start].Start : word.Start+dots])
		r.at = i
		if r.until("by", "loop"); r.err != nil {
			return
		}
		if r.values(r.text[word.Start+dots+len("..") : r.peek(0).Start]); r.take("by") {
			r.values(r.until("loop"))
		}
		return
	}
	r.at = start
	r.query("loop")
}

func (r *blockReader) raise() {
	if r.until(",", "using", ";"); r.take(",") { // the level, and a condition or a format
		r.values(r.until("using", ";"))
	}
	for r.take("using", ",") {
		r.through("=")
		r.values(r.until(",", ";"))
	}
}

// query reads an SQL statement without its INTO, which names variables.
func (r *blockReader) query(end string) {
	if r.peek(0).Is("execute") {
		r.fail(dynamic)
		return
	}
	start := r.at
	if r.until(end); r.err != nil {
		return
	}
	var edits []sqltext.Edit
	for i := start + 1; i < r.at && edits == nil; i++ {
		if !r.words[i].Is("into") || r.words[i-1].IsAny("insert", "merge", ".") {
			continue
		}
		last := i + 1
		if r.words.At(last).Is("strict") {
			last++
		}
		for r.words.At(last+1).IsAny(".", ",") {
			last += 2
		}
		edits = []sqltext.Edit{{Span: sqltext.Span{Start: r.words[i].Start, End: r.words[min(last, r.at-1)].End}, With: " "}}
	}
	r.script(sqltext.Splice(r.text, sqltext.Span{Start: r.words[start].Start, End: r.peek(0).Start}, edits))
}
