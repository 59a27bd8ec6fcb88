package tools

import "encoding/json"

const (
	stringSchema  = `"type":"string"`
	integerSchema = `"type":"integer"`
	booleanSchema = `"type":"boolean"`
	objectSchema  = `"type":"object"`
	stringsSchema = `"type":"array","items":{"type":"string"}`
	objectsSchema = `"type":"array","items":{"type":"object"}`

	newColumnsSchema = `"type":"array","items":{"type":"object","properties":{` +
		`"name":{"type":"string"},"type":{"type":"string"},"nullable":{"type":"boolean"},` +
		`"default":{"type":"string","description":"SQL"},"is_identity":{"type":"boolean"}},"required":["name","type"]}`
)

// jsonRow maps columns to their values, which stay JSON so that no number is rounded.
type jsonRow = map[string]json.RawMessage

// The tools' arguments, each with its place in the arguments struct.
var (
	connectionArg = text("connection", func(a *arguments) *string { return &a.connection }, isName).needed()
	schemaArg     = text("schema", func(a *arguments) *string { return &a.object.Schema }, isName)
	searchArg     = text("search", func(a *arguments) *string { return &a.search }, isName)
	patternArg    = text("name_pattern", func(a *arguments) *string { return &a.pattern }, isName)
	limitArg      = field("limit", integerSchema, func(a *arguments) *int { return &a.paging.Limit }, isCount)
	offsetArg     = field("offset", integerSchema, func(a *arguments) *int { return &a.paging.Offset }, isOffset)

	sqlArg        = text("sql", func(a *arguments) *string { return &a.sql })
	parametersArg = argument{name: "parameters", schema: objectSchema, read: readParameters}
	explainArg    = field("explain", booleanSchema, func(a *arguments) *bool { return &a.explain })
	columnsArg    = field("columns", stringsSchema, func(a *arguments) *[]string { return &a.columns }, areNames)
	whereArg      = text("where", func(a *arguments) *string { return &a.where }).described("SQL condition")
	orderByArg    = text("order_by", func(a *arguments) *string { return &a.orderBy })

	previewArg     = field("preview", booleanSchema, func(a *arguments) *bool { return &a.preview })
	expectRowsArg  = field("expect_rows", integerSchema, func(a *arguments) **int64 { return &a.expectRows })
	rowsArg        = field("rows", objectsSchema, func(a *arguments) *[]jsonRow { return &a.rows })
	queryArg       = text("query", func(a *arguments) *string { return &a.sql })
	valuesArg      = field("values", objectSchema, func(a *arguments) *jsonRow { return &a.values }, keysAreNames)
	expressionsArg = field("expressions", objectSchema,
		func(a *arguments) *map[string]string { return &a.expressions }, keysAreNames)

	newColumnsArg = field("columns", newColumnsSchema, func(a *arguments) *[]newColumn { return &a.newColumns })
	primaryKeyArg = field("primary_key", stringsSchema, func(a *arguments) *[]string { return &a.primaryKey }, areNames)
	bodyArg       = text("body", func(a *arguments) *string { return &a.body })
	languageArg   = text("language", func(a *arguments) *string { return &a.language }, isName)

	defaultSchemaArg = text("default_schema", func(a *arguments) *string { return &a.defaultSchema }, isName)
	loginArg         = text("login", func(a *arguments) *string { return &a.login }, isName)
)

func text(name string, place func(*arguments) *string, checks ...func(string) error) argument {
	return field(name, stringSchema, place, checks...)
}

// objectArg names what a tool works on.
func objectArg(name string) argument {
	return text(name, func(a *arguments) *string { return &a.object.Object }, isName).needed()
}

// memberArg names who joins or leaves a role or group.
func memberArg(name string) argument {
	return text(name, func(a *arguments) *string { return &a.member }, isName).needed()
}
