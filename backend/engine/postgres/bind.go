package postgres

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/postgres/grammar"
	"drawbridge/backend/engine/postgres/oid"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// bound is a statement with its values, each typed as its literal would be.
type bound struct {
	sql     string
	types   []uint32 // zero lets the server infer one, as it does for a quoted literal
	values  [][]byte
	formats []int16
}

func bind(sql string, args []engine.Value) (*bound, error) {
	b, err := encode(args)
	if err != nil {
		return nil, err
	}
	b.sql = sql
	if slices.Contains(b.types, 0) {
		return b, b.typeParameters(args)
	}
	return b, nil
}

func encode(args []engine.Value) (*bound, error) {
	b := &bound{}
	for _, arg := range args {
		switch value := arg.(type) {
		case nil:
			b.add(0, nil)
		case string:
			b.add(0, []byte(value))
		case engine.JSON:
			b.add(0, []byte(value))
		case bool:
			b.add(oid.Bool, strconv.AppendBool(nil, value))
		case int64:
			if math.MinInt32 <= value && value <= math.MaxInt32 {
				b.add(oid.Int4, strconv.AppendInt(nil, value, 10))
			} else {
				b.add(oid.Int8, strconv.AppendInt(nil, value, 10))
			}
		case engine.Decimal:
			b.add(oid.Numeric, []byte(value))
		case []byte:
			b.add(oid.Bytea, append([]byte{}, value...))
			b.formats[len(b.formats)-1] = 1
		default:
			return nil, fault.New(fault.Invalid, "a value of type %T cannot be bound", arg)
		}
	}
	return b, nil
}

func (b *bound) add(typ oid.OID, value []byte) {
	b.types, b.values, b.formats = append(b.types, uint32(typ)), append(b.values, value), append(b.formats, 0)
}

// takesAnyType lists functions whose arguments give the server no type to infer.
const takesAnyType = "concat concat_ws format count num_nulls num_nonnulls row pg_typeof json_build_object " +
	"json_build_array jsonb_build_object jsonb_build_array json_object_agg jsonb_object_agg json_array json_object"

// typeParameters deals with the places where the server takes a quoted literal as text, but rejects an untyped
// parameter. Each gets a typed copy, so that "$1 IS NULL OR day > $1" still compares dates. A JSON array in
// ANY or ALL becomes an array.
func (b *bound) typeParameters(args []engine.Value) error {
	unlimited := sqltext.Limits{Bytes: math.MaxInt, Tokens: math.MaxInt, Depth: math.MaxInt}
	tokens, err := grammar.Syntax.Scan(b.sql, unlimited)
	if err != nil {
		return err
	}
	var (
		edits    []sqltext.Edit
		callers  = []string{""} // the word before each open bracket
		copies   = map[int]int{}
		inferred = make([]bool, len(args))
	)
	for i, token := range tokens {
		if token.IsAny("(", "[") {
			callers = append(callers, strings.ToLower(tokens.At(i-1).Name()))
		} else if token.IsAny(")", "]") && len(callers) > 1 {
			callers = callers[:len(callers)-1]
		}
		if token.Class != sqltext.Variable {
			continue
		}
		n, _ := strconv.Atoi(token.Text[1:])
		n--
		if n < 0 || n >= len(args) || b.types[n] != 0 {
			continue
		}
		before, caller := tokens.At(i-1), callers[len(callers)-1]
		whole := before.IsAny("(", ",") && tokens.At(i+1).IsAny(")", ",")
		tested := isTestedForNull(tokens, i)
		if !tested && (!whole || !sqltext.InList(takesAnyType, caller)) {
			inferred[n] = true
			if list, ok := args[n].(engine.JSON); ok && whole && sqltext.InList("any all some", caller) {
				b.values[n] = []byte(arrayLiteral(list, engine.OtherClass))
			}
			continue
		}
		if copies[n] == 0 {
			typ := oid.Text
			if _, ok := args[n].(engine.JSON); ok {
				typ = oid.JSON
			}
			b.add(typ, b.values[n])
			copies[n] = len(b.values)
		}
		edits = append(edits, sqltext.Edit{Span: token.Span, With: grammar.Syntax.Placeholder(copies[n])})
	}
	for n := range args {
		if b.types[n] == 0 && !inferred[n] {
			b.types[n] = uint32(oid.Text)
		}
	}
	b.sql = sqltext.Splice(b.sql, sqltext.Whole(b.sql), edits)
	return nil
}

// isTestedForNull reports whether the token at i, bare or in parentheses, is the whole operand of IS NULL.
func isTestedForNull(tokens sqltext.Tokens, i int) bool {
	before := tokens.At(i - 1)
	if testsForNull(tokens, i+1) {
		return before.Class != sqltext.Symbol || before.IsAny("(", ",")
	}
	return before.Is("(") && tokens.At(i+1).Is(")") && testsForNull(tokens, i+2) &&
		tokens.At(i-2).IsAny("(", ",", "select", "where", "and", "or", "not", "when")
}

func testsForNull(tokens sqltext.Tokens, at int) bool {
	if tokens.At(at).Is("is") {
		return tokens.At(at+1).Is("null") || tokens.At(at+1).Is("not") && tokens.At(at+2).Is("null")
	}
	return tokens.At(at).IsAny("isnull", "notnull")
}

// typeAsText gives a type to the parameter that the server's message says it could not infer one for.
func (b *bound) typeAsText(message string) bool {
	_, after, _ := strings.Cut(message, "$")
	n := leadingNumber(after)
	if n < 1 || n > len(b.types) || b.types[n-1] != 0 {
		return false
	}
	b.types[n-1] = uint32(oid.Text)
	return true
}

// arrayLiteral renders a JSON array as PostgreSQL's, with elements of that class. Anything else stays as it is.
func arrayLiteral(list engine.JSON, class engine.Class) string {
	var items []json.RawMessage
	if json.Unmarshal([]byte(list), &items) != nil {
		return string(list)
	}
	elements := make([]string, len(items))
	for i, item := range items {
		text := string(item)
		switch item[0] {
		case 'n':
			elements[i] = "NULL"
		case '[':
			elements[i] = arrayLiteral(engine.JSON(item), class)
		default:
			_ = json.Unmarshal(item, &text) // unquotes a string, and leaves the text of anything else
			if class == engine.BinaryClass && strings.HasPrefix(text, "0x") {
				text = `\x` + text[2:]
			} else if class == engine.JSONClass && !json.Valid([]byte(text)) {
				text = string(item)
			}
			elements[i] = string(appendElement(nil, text))
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}

func textArray(items []string) []byte {
	var array arrayText
	for _, item := range items {
		array = array.add(item)
	}
	return array.end()
}

// arrayText is an array's literal while it is written.
type arrayText []byte

func (a arrayText) add(item string) arrayText { return appendElement(append(a, ','), item) }

func (a arrayText) end() []byte {
	if len(a) == 0 {
		return []byte("{}")
	}
	a[0] = '{'
	return append(a, '}')
}

func appendElement(array []byte, item string) []byte {
	array = append(array, '"')
	for i := range len(item) {
		if item[i] == '"' || item[i] == '\\' {
			array = append(array, '\\')
		}
		array = append(array, item[i])
	}
	return append(array, '"')
}
