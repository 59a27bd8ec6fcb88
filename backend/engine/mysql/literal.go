package mysql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
)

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

// DigestOf hashes each text alone, as together they could pass max_allowed_packet.
func (*dialect) DigestOf(texts []string) string {
	return "LEFT(SHA2(CONCAT_WS(',', SHA2(" + strings.Join(texts, ", 256), SHA2(") + ", 256)), 256), 32)"
}
