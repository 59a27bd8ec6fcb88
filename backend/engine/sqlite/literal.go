package sqlite

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"
)

// Our own functions. They are not on the allowlist, and being direct-only, no view or trigger can call them.
const (
	hashFunction    = "drawbridge_hash"
	literalFunction = "drawbridge_literal"
)

func registerFunctions(conn *sqlite3.Conn) error {
	const flags = sqlite3.DETERMINISTIC | sqlite3.DIRECTONLY
	return errors.Join(
		conn.CreateFunction(hashFunction, 2, flags, keyedHash),
		conn.CreateFunction(literalFunction, 2, flags, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			ctx.ResultText(literal(args[0], affinity(args[1].Int())))
		}),
	)
}

func keyedHash(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[1].Type() == sqlite3.NULL {
		return
	}
	digest := sha256.New()
	digest.Write(args[0].RawText())
	digest.Write(args[1].RawText())
	ctx.ResultText(hex.EncodeToString(digest.Sum(nil)[:8]))
}

// literal renders a value as a column would store it. SQLite's own quote() stops at a NUL.
func literal(value sqlite3.Value, column affinity) string {
	class := value.Type()
	if class == sqlite3.TEXT && column >= numericAffinity {
		class = value.NumericType()
	}
	switch {
	case class == sqlite3.NULL:
		return "NULL"
	case class == sqlite3.BLOB:
		return "X'" + hex.EncodeToString(value.RawBlob()) + "'"
	case class == sqlite3.TEXT || column == textAffinity:
		return textLiteral(value.Text())
	case class == sqlite3.INTEGER && column != realAffinity:
		return strconv.FormatInt(value.Int64(), 10)
	}
	number := value.Float()
	if column == numericAffinity && number == math.Trunc(number) && math.Abs(number) < 1<<63 {
		return strconv.FormatInt(int64(number), 10)
	}
	if column == realAffinity && number == 0 {
		return "0.0" // the column does not keep the sign
	}
	return floatLiteral(number)
}

func floatLiteral(number float64) string {
	if math.IsInf(number, 0) {
		return strconv.Itoa(int(math.Copysign(9, number))) + "e999"
	}
	text := string(appendFloat(nil, number))
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func textLiteral(text string) string {
	switch {
	case !utf8.ValidString(text):
		return "CAST(X'" + hex.EncodeToString([]byte(text)) + "' AS TEXT)"
	case strings.Contains(text, "\x00"):
		// Unlike a cast, this does not depend on the file's encoding.
		return "unistr(" + quoteText(strings.NewReplacer(`\`, `\\`, "\x00", `\0000`).Replace(text)) + ")"
	}
	return quoteText(text)
}
