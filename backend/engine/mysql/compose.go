package mysql

import (
	"slices"
	"strings"
	"sync/atomic"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// dialect implements engine.Dialect.
type dialect struct {
	syntax *sqltext.Syntax
	server atomic.Pointer[server] // as the newest connection found it: the two servers scope CTEs differently
}

func (d *dialect) Syntax() *sqltext.Syntax { return d.syntax }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (*dialect) Quote(name string) string { return quote(name) }

// Mask calls only functions whose bare names, with no space after them, no stored function can take.
func (*dialect) Mask(style policy.Style, column engine.Column, key string) string {
	name := quote(column.Name)
	text := "CAST(" + name + " AS CHAR)"
	if column.Class == engine.BinaryClass {
		text = "LOWER(HEX(" + name + "))"
	}
	switch style {
	case policy.Last4:
		return "CONCAT('***', IF(CHAR_LENGTH(" + text + ") <= 4, '', RIGHT(" + text + ", 4)))"
	case policy.Hash:
		return "LEFT(SHA2(CONCAT(CAST(" + secretMark + key + " AS BINARY), " + text + "), 256), 16)"
	default:
		return "IF(ISNULL(" + name + "), NULL, '***')"
	}
}

// Fence adds a LIMIT, as neither server merges a derived table that has one, or pushes a condition into it.
func (*dialect) Fence(query string) string {
	return "SELECT * FROM (" + query + ") AS `fenced` LIMIT " + noLimit
}

// Rename uses a CTE, since MariaDB before 11.7 takes no column list after a derived table.
func (d *dialect) Rename(query string, columns []string) string {
	return "WITH `renamed` (" + strings.Join(engine.QuoteAll(d, columns), ", ") + ") AS (" + query + ") SELECT * FROM `renamed`"
}

// Literal gives NULL in place of a literal that is longer than max_allowed_packet.
func (*dialect) Literal(column engine.Column, value string) string {
	value = "(" + value + ")"
	dataType, length, _ := strings.Cut(column.Type, "(")
	dataType, _, _ = strings.Cut(dataType, " ")
	var literal string
	text := "QUOTE(CAST(" + value + " AS CHAR))"
	switch {
	case dataType == "timestamp":
		return timestampLiteral(value, text)
	case dataType == "float" || dataType == "double": // as a DOUBLE, a FLOAT is printed in full
		literal = "CAST(" + value + " + 0e0 AS CHAR)"
	case dataType == "decimal":
		length, _, _ = strings.Cut(length, ")")
		literal = "CAST(CAST(" + value + " AS DECIMAL(" + length + ")) AS CHAR)"
	case dataType == "bit":
		literal = "CAST(CAST(" + value + " AS UNSIGNED) AS CHAR)"
	case column.Class == engine.NumberClass:
		literal = "CAST(CAST(" + value + " AS DECIMAL(20)) AS CHAR)"
	case dataType == "json":
		literal = "CONCAT('CAST(', QUOTE(CAST(" + value + " AS CHAR)), ' AS JSON)')"
	case column.Class == engine.BinaryClass:
		literal = "CONCAT('X''', HEX(" + value + "), '''')"
	default:
		return text
	}
	return "IF(ISNULL(" + value + "), 'NULL', " + literal + ")"
}

func (*dialect) KeyIn(columns []string, rows [][]string) string {
	var plain, repeated [][]string
	for _, row := range rows {
		if slices.ContainsFunc(row, isInstant) {
			repeated = append(repeated, row)
		} else {
			plain = append(plain, row)
		}
	}
	if repeated == nil {
		return tuplesIn(columns, plain)
	}
	return "(" + tuplesIn(columns, plain) + " OR " + instantsIn(columns, repeated) + ")"
}

func tuplesIn(columns []string, rows [][]string) string {
	if len(rows) == 0 {
		return "FALSE"
	}
	tuple := func(parts []string) string {
		if len(parts) == 1 {
			return parts[0]
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	list := make([]string, len(rows))
	for i, row := range rows {
		list[i] = tuple(row)
	}
	return tuple(columns) + " IN (" + strings.Join(list, ", ") + ")"
}

const lockClause = " FOR UPDATE"

func (*dialect) Lock() (hint, clause string) { return "", lockClause }

func isLocking(sql string) bool { return strings.HasSuffix(sql, lockClause) }

func (*dialect) UpdateVerb() string { return "UPDATE" }

func (*dialect) MaxArgs() int { return 65_535 }
