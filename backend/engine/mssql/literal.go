package mssql

import (
	"drawbridge/backend/engine"
)

// asText renders a value as nvarchar(max), without losing what a default conversion would.
func asText(column engine.Column, value string) string {
	switch base := baseType(column.Type); {
	case base == "char", base == "nchar":
		return "RTRIM(CAST(" + value + " AS nvarchar(max)))"
	case column.Class == engine.BinaryClass:
		value = hexOf(value)
	case column.Class == engine.TimeClass:
		value = "CONVERT(varchar(40), " + value + ", 121)"
	case base == "money", base == "smallmoney":
		value = "CAST(" + value + " AS decimal(19,4))"
	case base == "float", base == "real":
		value = "LTRIM(RTRIM(CONVERT(varchar(40), CAST(" + value + " AS float), 3)))"
	}
	return "CAST(" + value + " AS nvarchar(max))"
}

// hexOf gives NULL on a server that ignores the style, as Babelfish does: the bytes themselves must never pass for SQL.
func hexOf(value string) string {
	hex := "CONVERT(varchar(max), CAST(" + value + " AS varbinary(max)), 1)"
	return "CASE WHEN CONVERT(varchar(4), 0x41, 1) = '0x41' THEN " + hex + " END"
}

// losslessType is a type to which a column's values convert without loss.
func losslessType(column engine.Column) string {
	switch base := baseType(column.Type); {
	case column.Class == engine.TextClass, column.Class == engine.JSONClass, base == "xml", base == "vector":
		return "nvarchar(max)"
	case base == "binary", base == "sql_variant", base == "hierarchyid":
		return column.Type
	case column.Class == engine.BinaryClass, column.Class == engine.OtherClass:
		return "varbinary(max)"
	}
	return column.Type
}

func (dialect) Literal(column engine.Column, value string) string {
	sqlType := losslessType(column)
	if base := baseType(column.Type); base == "char" || base == "nchar" {
		value = "RTRIM(" + value + ")" // the column pads it again
	}
	typed := "CAST(" + value + " AS " + sqlType + ")"
	var literal string
	switch base := baseType(sqlType); {
	case base == "nvarchar":
		literal = stringLiteral(typed)
	case base == "sql_variant":
		literal = variantLiteral(typed)
	case base == "datetime", base == "smalldatetime":
		literal = "'''' + CONVERT(varchar(40), " + typed + ", 126) + ''''" // read alike in every language
	case column.Class == engine.TimeClass, column.Class == engine.UUIDClass:
		literal = "'''' + " + asText(column, typed) + " + ''''"
	case column.Class == engine.NumberClass:
		literal = asText(column, typed)
	default:
		literal = hexOf(typed)
	}
	return "CASE WHEN " + typed + " IS NULL THEN N'NULL' ELSE " + literal + " END"
}

// stringLiteral renders plain ASCII without N, so that a varchar column's index serves. Text with control
// characters or surrogates goes as bytes: a backslash before a line end would vanish from a literal, and half a
// surrogate pair would not survive the trip.
func stringLiteral(text string) string {
	quoted := "N'''' + REPLACE(" + text + " COLLATE Latin1_General_BIN2, N'''', N'''''') + N''''"
	onlyUpTo := func(last string) string {
		return text + " COLLATE Latin1_General_BIN2 NOT LIKE N'%[^ -" + last + "]%'"
	}
	return "CASE WHEN " + onlyUpTo("~") + " THEN " + quoted +
		" WHEN " + onlyUpTo("\ud7a3") + " THEN N'N' + " + quoted +
		" ELSE N'CAST(' + " + hexOf(text) + " + N' AS nvarchar(max))' END COLLATE DATABASE_DEFAULT"
}

// variantLiteral renders a sql_variant with its base type.
func variantLiteral(value string) string {
	property := func(name string) string {
		return "CAST(SQL_VARIANT_PROPERTY(" + value + ", '" + name + "') AS varchar(30))"
	}
	base := property("BaseType")
	when := func(types, result string) string { return " WHEN " + base + " IN (" + types + ") THEN " + result }
	bracketed := func(text string) string { return "'(' + " + text + " + ')'" }
	quoted := func(text string) string { return "'''' + " + text + " + ''''" }
	converted := func(sqlType, style string) string {
		return "CONVERT(varchar(40), CAST(" + value + " AS " + sqlType + "), " + style + ")"
	}
	size := "CASE" +
		when("'decimal', 'numeric'", bracketed(property("Precision")+" + ',' + "+property("Scale"))) +
		when("'time', 'datetime2', 'datetimeoffset'", bracketed(property("Scale"))) +
		when("'nchar', 'nvarchar'", bracketed("CAST(CAST("+property("MaxLength")+" AS int) / 2 AS varchar(4))")) +
		when("'char', 'varchar', 'binary', 'varbinary'", bracketed(property("MaxLength"))) +
		" ELSE '' END"
	inner := "CASE" +
		when("'binary', 'varbinary'", hexOf("CAST("+value+" AS varbinary(8000))")) +
		when("'float', 'real'", converted("float", "3")) +
		when("'money', 'smallmoney'", converted("money", "2")) +
		when("'datetimeoffset'", quoted(converted("datetimeoffset", "121"))) +
		when("'datetime', 'smalldatetime'", quoted(converted("datetime", "126"))) +
		when("'date', 'time', 'datetime2'", quoted(converted("datetime2", "121"))) +
		" ELSE " + stringLiteral("CAST("+value+" AS nvarchar(max))") + " END"
	return "N'CAST(CAST(' + " + inner + " + N' AS ' + " + base + " + " + size + " + N') AS sql_variant)'"
}
