package mssql

import (
	"fmt"
	"strings"

	"drawbridge/backend/engine"
)

func formatType(base string, bytes, digits, scale int) string {
	switch base {
	case "nchar", "nvarchar", "char", "varchar", "binary", "varbinary":
		if bytes < 0 {
			return base + "(max)"
		}
		if base[0] == 'n' {
			bytes /= 2
		}
		return fmt.Sprintf("%s(%d)", base, bytes)
	case "decimal", "numeric":
		return fmt.Sprintf("%s(%d,%d)", base, digits, scale)
	case "time", "datetime2", "datetimeoffset":
		return fmt.Sprintf("%s(%d)", base, scale)
	case "timestamp":
		return "rowversion"
	}
	return base
}

func baseType(sqlType string) string {
	base, _, _ := strings.Cut(sqlType, "(")
	return base
}

func classOf(base string) engine.Class {
	switch base {
	case "bit", "tinyint", "smallint", "int", "bigint", "decimal", "numeric", "money", "smallmoney", "float", "real":
		return engine.NumberClass
	case "char", "varchar", "text", "nchar", "nvarchar", "ntext", "sysname":
		return engine.TextClass
	case "date", "time", "smalldatetime", "datetime", "datetime2", "datetimeoffset":
		return engine.TimeClass
	case "uniqueidentifier":
		return engine.UUIDClass
	case "binary", "varbinary", "image", "timestamp", "rowversion":
		return engine.BinaryClass
	case "json":
		return engine.JSONClass
	}
	return engine.OtherClass
}
