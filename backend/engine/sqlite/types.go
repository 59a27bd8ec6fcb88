package sqlite

import (
	"strings"

	"drawbridge/backend/engine"
)

func isJSONType(declared string) bool {
	return strings.EqualFold(declared, "json") || strings.EqualFold(declared, "jsonb")
}

// affinity is how a column converts what is put into it.
type affinity int

const (
	noAffinity affinity = iota
	textAffinity
	numericAffinity // INTEGER too, which differs only in a CAST
	realAffinity
)

// affinityOf follows "Determination Of Column Affinity" in SQLite's manual.
func affinityOf(declared string) affinity {
	declared = fold(declared)
	switch {
	case containsAny(declared, "int"):
		return numericAffinity
	case containsAny(declared, "char", "clob", "text"):
		return textAffinity
	case containsAny(declared, "blob") || declared == "" || declared == "any":
		return noAffinity
	case containsAny(declared, "real", "floa", "doub"):
		return realAffinity
	}
	return numericAffinity
}

func classOf(declared string) engine.Class {
	declared = fold(declared)
	switch {
	case isJSONType(declared):
		return engine.JSONClass
	case containsAny(declared, "uuid", "guid"):
		return engine.UUIDClass
	case containsAny(declared, "blob", "binary", "bytea"):
		return engine.BinaryClass
	case containsAny(declared, "date", "time"):
		return engine.TimeClass
	case affinityOf(declared) == textAffinity:
		return engine.TextClass
	case containsAny(declared, "int", "real", "floa", "doub", "num", "dec", "bool"):
		return engine.NumberClass
	}
	return engine.OtherClass
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
