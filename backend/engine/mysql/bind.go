package mysql

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
)

// statementLimits are wide, as the guard has bounded the client's part already.
var statementLimits = sqltext.Limits{Bytes: 1 << 30, Tokens: 1 << 26, Depth: 1 << 20}

// bind writes the values into the statement, and caps its rows. That saves the round trip of preparing it, and a
// literal keeps its type and every digit, where a server would convert a parameter to the type that it guessed.
func (s *session) bind(query engine.Query) (st statement, err error) {
	st.sql = query.SQL
	if len(query.Args) > 0 || query.MaxRows > 0 || strings.Contains(query.SQL, ";") {
		if st, err = s.substitute(query); err != nil {
			return st, err
		}
	}
	if len(st.sql) >= s.server.maxPacket {
		return st, errTooLarge(s.server.maxPacket)
	}
	if query.Explain != engine.NoPlan {
		st.sql = "EXPLAIN FORMAT=TRADITIONAL " + st.sql
	} else if query.MaxRows > 0 {
		mayBeFloat := func(e *entry) bool { return e.mayBeFloat }
		st.exactFloats = s.usesAny(mayBeFloat) || containsFold(query.SQL, "float")
	}
	return st, nil
}

func (s *session) substitute(query engine.Query) (st statement, err error) {
	tokens, err := grammar.Syntax.Scan(query.SQL, statementLimits)
	if err != nil {
		return st, err
	}
	tokens = withoutSemicolon(tokens)
	var edits []sqltext.Edit
	args, size := query.Args, len(query.SQL)
	for _, t := range tokens {
		if t.Text != "?" {
			continue
		} else if len(args) == 0 {
			return st, fault.New(fault.Invalid, "the statement has more placeholders than values")
		}
		literal, err := formatValue(args[0])
		if err != nil {
			return st, err
		}
		if secret, _ := args[0].(string); secret != "" && strings.HasSuffix(query.SQL[:t.Start], secretMark) {
			literal = st.standIn(secret)
		}
		if size += len(literal) + 1; size >= s.server.maxPacket {
			return st, errTooLarge(s.server.maxPacket)
		}
		args = args[1:]
		edits = append(edits, sqltext.Edit{Span: t.Span, With: " " + literal + " "})
	}
	if query.MaxRows > 0 && query.Explain == engine.NoPlan {
		edits = capRows(tokens, edits, query.MaxRows)
	}
	st.sql = sqltext.Splice(query.SQL, sqltext.Span{End: tokens.At(len(tokens) - 1).End}, edits)
	return st, nil
}

func withoutSemicolon(tokens sqltext.Tokens) sqltext.Tokens {
	if tokens.At(len(tokens) - 1).Is(";") {
		return tokens[:len(tokens)-1]
	}
	return tokens
}

// capRows gives a query a LIMIT, or lowers its own. It leaves alone a shape that it is not sure of, whose
// rows the session then stops by dropping the connection. sql_select_limit would not do: a query's own LIMIT
// overrides it, and MariaDB applies it to the cursors of stored functions, which changes their results.
func capRows(tokens sqltext.Tokens, edits []sqltext.Edit, maxRows int) []sqltext.Edit {
	if !tokens.At(0).IsAny("select", "with", "table", "(") {
		return edits
	}
	if n := len(tokens); tokens.At(n-2).Is("for") && tokens.At(n-1).Is("update") {
		tokens = tokens[:n-2]
	}
	depth, isBare := 0, false // a LIMIT after a query that is all in parentheses could replace its own
	for i, t := range tokens {
		switch {
		case t.Is("("):
			depth++
		case t.Is(")"):
			depth--
		case depth > 0 || tokens.At(i-1).Is(".") && tokens.At(i-1).End == t.Start:
		case t.Is("limit"):
			return lowerLimit(tokens[i+1:], edits, maxRows)
		case t.IsAny("fetch", "update", "delete", "lock"), t.Is("offset") && tokens.At(i+2).IsAny("row", "rows"):
			return edits
		case t.IsAny("select", "table", "union", "except", "intersect"):
			isBare = true
		}
	}
	limitsRows := func(t sqltext.Token) bool { return t.IsAny("limit", "fetch", "offset") }
	if !isBare && slices.ContainsFunc(tokens, limitsRows) {
		return edits
	}
	end := tokens[len(tokens)-1].End
	limit := sqltext.Edit{Span: sqltext.Span{Start: end, End: end}, With: " LIMIT " + strconv.Itoa(maxRows)}
	return append(edits, limit)
}

// lowerLimit takes the tokens after LIMIT.
func lowerLimit(clause sqltext.Tokens, edits []sqltext.Edit, maxRows int) []sqltext.Edit {
	if len(clause) != 1 && len(clause) != 3 {
		return edits
	}
	count := clause[0]
	if clause.At(1).Is(",") {
		count = clause[2]
	}
	at := slices.IndexFunc(edits, func(edit sqltext.Edit) bool { return edit.Span == count.Span })
	if at < 0 {
		at, edits = len(edits), append(edits, sqltext.Edit{Span: count.Span, With: count.Text})
	}
	if own, err := strconv.ParseUint(strings.TrimSpace(edits[at].With), 10, 64); err == nil && own > uint64(maxRows) {
		edits[at].With = " " + strconv.Itoa(maxRows) + " "
	}
	return edits
}

func formatValue(value engine.Value) (string, error) {
	switch v := value.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return strconv.FormatBool(v), nil
	case int64:
		return strconv.FormatInt(v, 10), nil
	case engine.Decimal:
		return formatDecimal(string(v))
	case string:
		return quoteString(v), nil
	case engine.JSON:
		return quoteString(string(v)), nil
	case []byte:
		return "X'" + hex.EncodeToString(v) + "'", nil
	}
	return "", fault.From(fmt.Errorf("cannot bind a %T", value))
}

// formatDecimal writes an exponent out where DECIMAL has room, as a literal with one is only a DOUBLE.
func formatDecimal(number string) (string, error) {
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(number), "e")
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
	shift, err := strconv.Atoi(exponent)
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" || hasExponent && err != nil {
		return "", fault.New(fault.Invalid, "%.40q is not a number", number)
	}
	const maxDigits, maxScale = 65, 30
	if !hasExponent || shift < len(fraction)-maxScale || shift > maxDigits-len(whole) {
		return number, nil
	}
	exact, _ := new(big.Rat).SetString(number)
	return exact.FloatString(max(len(fraction)-shift, 0)), nil
}

// quoteString relies on the session's pinned sql_mode and character set.
func quoteString(text string) string {
	var quoted strings.Builder
	quoted.Grow(len(text) + 2)
	quoted.WriteByte('\'')
	for i := range len(text) {
		switch c := text[i]; c {
		case 0:
			quoted.WriteString(`\0`)
		case '\'', '\\':
			quoted.WriteByte(c)
			fallthrough
		default:
			quoted.WriteByte(text[i])
		}
	}
	quoted.WriteByte('\'')
	return quoted.String()
}

func containsFold(text, lowerCase string) bool {
	return strings.Contains(strings.ToLower(text), lowerCase)
}
