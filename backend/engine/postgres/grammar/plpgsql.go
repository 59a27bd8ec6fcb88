package grammar

import (
	"slices"
	"strings"

	"drawbridge/backend/engine/sqltext"
)

// blockReader takes a PL/pgSQL body apart as the server does: at each statement's first word, and then at the
// keyword or semicolon that ends an expression. Every piece that can hold SQL goes to the SQL parser. The
// parser's own PL/pgSQL reader needs a catalogue for %ROWTYPE and custom types, which this one does not.
type blockReader struct {
	*walker
	sqltext.Cursor[sqltext.Token]
	text    string
	cursors map[string]bool
	// wholeUses counts the places where each name has no field after it.
	wholeUses map[string]int
}

func (w *walker) procedural(body string) {
	words, err := Syntax.ScanStored(body)
	if err != nil {
		w.fail(err)
		return
	}
	w.variables = true
	r := &blockReader{walker: w, text: body, Cursor: sqltext.NewCursor(words, words.At(-1)), cursors: map[string]bool{}}
	for r.take("#") {
		r.Index += 2 // a compiler option and its value
	}
	for !r.Done() && w.err == nil {
		r.statement()
	}
}

// sees reports whether one of the keywords or symbols is next. The start of a dotted name is never a keyword.
func (r *blockReader) sees(words ...string) bool {
	return r.Peek(0).IsAny(words...) && (r.Peek(0).Class == sqltext.Symbol || !r.Peek(1).Is(".") || !isName(*r.Peek(2)))
}

func (r *blockReader) take(words ...string) bool {
	found := r.sees(words...)
	if found {
		r.Index++
	}
	return found
}

// until returns the text before the first of the words outside brackets, and stops at that word. It never
// runs on into the next statement.
func (r *blockReader) until(ends ...string) string {
	start := r.Index
	for depth := 0; !r.Done(); r.Index++ {
		switch word := r.Peek(0); {
		case depth == 0 && r.sees(ends...) && (word.Class == sqltext.Symbol || !r.Peek(-1).Is(".")):
			return r.text[r.Tokens[start].Start:word.Start]
		case word.Is(";"):
			r.fail(unparsed)
			return ""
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
	r.Index++
	return text
}

func (r *blockReader) values(list string) {
	if list != "" {
		r.script("SELECT " + list)
	}
}

func (r *blockReader) label() bool {
	found := r.Sees("<", "<")
	if found {
		r.Index += len("<<x>>")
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
		if !r.Done() && !r.Peek(0).Is(";") {
			r.Index++ // its label
		}
	case r.take("if", "elsif", "elseif", "when"):
		for r.seesCondition() {
			r.Index += 2 // an exception's conditions
			r.take("or")
		}
		r.values(r.through("then"))
	case r.take("case"):
		r.values(r.until("when"))
		r.operatorNamed("=", Argument{}, anything)
	case r.take("while"):
		r.values(r.through("loop"))
	case r.take("foreach"):
		r.targets("in")
		r.through("array")
		r.values(r.through("loop"))
	case r.take("for"):
		r.targets("in")
		r.take("in")
		r.loop()
	case r.take("exit", "continue"):
		r.until("when", ";")
		if r.take("when") {
			r.values(r.until(";"))
		}
	case r.take("return"):
		r.result()
	case r.take("raise"):
		r.raise()
	case r.take("perform", "assert"):
		r.values(r.until(";"))
	case r.take("open"):
		for r.Peek(1).Is(".") {
			r.Index += 2
		}
		r.cursor("no", "scroll", "for", ";")
		if !r.take(";") {
			r.through("for")
			r.query(";")
		}
	case r.take("fetch", "move"):
		r.take("next", "prior", "first", "last", "absolute", "relative", "forward", "backward")
		r.take("all")
		r.values(r.until("from", "in", "into", ";"))
		r.targets(";")
		r.mention(EveryType) // other code may have opened the cursor
	case r.take("get"):
		r.targets(";")
	case r.take("close", "null", "commit", "rollback"):
		r.until(";")
	default:
		r.command()
	}
}

// seesCondition reports whether a condition of an exception handler is next, which the SQL parser would not take.
func (r *blockReader) seesCondition() bool {
	return r.Sees("sqlstate") && r.Peek(1).Class == sqltext.String ||
		r.Peek(0).Class == sqltext.Word && r.SeesAt(r.Index+1, "or", "sqlstate")
}

func (r *blockReader) result() {
	if r.take("query") {
		r.query(";")
		return
	}
	r.take("next")
	start := r.Index
	r.values(r.until(";"))
	if r.row != nil && slices.ContainsFunc(r.Tokens[start:r.Index], func(word sqltext.Token) bool {
		return !word.IsAny("new", "old", "null", "coalesce", "(", ")", ",", "case", "when", "then", "else", "end",
			"tg_op", "=") &&
			!sqltext.InList("'INSERT' 'UPDATE' 'DELETE'", word.Text)
	}) {
		r.row.whole = true
	}
}

// cursor reads a declared cursor's name and arguments.
func (r *blockReader) cursor(ends ...string) {
	r.Index++
	if arguments := r.until(ends...); arguments != "" {
		r.values("pg_catalog.concat" + arguments) // which, unlike a list, takes "name := value"
	}
}

// overCursor reports whether all that comes before LOOP is a declared cursor and its arguments.
func (r *blockReader) overCursor() bool {
	start := r.Index
	defer func() { r.Index = start }()
	if !r.cursors[folded(*r.Peek(0))] || r.sees("execute") {
		return false
	}
	r.Index++
	if r.take("(") {
		r.through(")")
	}
	return r.sees("loop")
}

func (r *blockReader) loop() {
	defer r.take("loop")
	if r.overCursor() {
		r.cursor("loop")
		return
	}
	r.take("reverse")
	start := r.Index
	r.until("loop")
	for i := start; i < r.Index && r.err == nil; i++ {
		word := r.Tokens[i]
		dots := strings.Index(r.text[word.Start:min(word.End+1, len(r.text))], "..")
		if dots < 0 || word.Class != sqltext.Number && word.Class != sqltext.Symbol {
			continue
		}
		r.values(r.text[r.Tokens[start].Start : word.Start+dots])
		r.Index = i
		r.until("by", "loop")
		if r.err != nil {
			return
		}
		r.values(r.text[word.Start+dots+len("..") : r.Peek(0).Start])
		if r.take("by") {
			r.values(r.until("loop"))
		}
		return
	}
	r.Index = start
	r.query("loop")
}

func (r *blockReader) raise() {
	r.until(",", "using", ";")
	if r.take(",") { // the level, and a condition or a format
		r.values(r.until("using", ";"))
	}
	for r.take("using", ",") {
		r.through("=")
		r.values(r.until(",", ";"))
	}
}

func (r *blockReader) query(end string) {
	if r.sees("execute") {
		r.fail(dynamic)
	} else if sql := r.until(end); r.err == nil {
		r.script(sql)
	}
}

// command reads an SQL statement without its INTO, which names variables.
func (r *blockReader) command() {
	if r.sees("execute") {
		r.fail(dynamic)
		return
	}
	start := r.Index
	r.until(";")
	if r.err != nil {
		return
	}
	words := sqltext.Tokens(r.Tokens[start:r.Index])
	if words.At(0).Is("call") { // a procedure assigns to its arguments
		r.assigns(words)
	}
	var edits []sqltext.Edit
	for i := 1; i < len(words) && edits == nil; i++ {
		if words[i].Is("into") && !words[i-1].IsAny("insert", "merge") {
			edits = []sqltext.Edit{{Span: r.into(words[i:]), With: " "}}
		}
	}
	r.script(sqltext.Splice(r.text, sqltext.Span{Start: r.Tokens[start].Start, End: r.Peek(0).Start}, edits))
}
