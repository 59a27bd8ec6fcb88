package tools

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/fault"
)

func TestTheManualListsEveryToolWithItsArguments(t *testing.T) {
	page, err := os.ReadFile("../../../docs/tools.md")
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(page), "## Arguments")
	var documented, built []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| `?([^`|]*)").FindAllStringSubmatch(table, -1) {
		documented = append(documented, strings.TrimSpace(row[1]+" "+row[2]))
	}
	for _, tool := range catalogue() {
		line := tool.name
		for _, a := range tool.arguments {
			if a.name != "connection" && !a.hidden {
				line += " " + a.name + map[bool]string{false: "?"}[a.required]
			}
		}
		built = append(built, line)
	}
	if !slices.Equal(documented, built) || len(built) != 38 {
		t.Errorf("the manual has\n%s\nand the code\n%s", strings.Join(documented, "\n"), strings.Join(built, "\n"))
	}
}

func TestSchemasUseOnlyWhatEveryClientTakes(t *testing.T) {
	for _, tool := range catalogue() {
		schema := string(tool.schema(`["a"]`))
		if !json.Valid([]byte(schema)) || regexp.MustCompile(`\$ref|oneOf|anyOf|"type":\[`).MatchString(schema) ||
			strings.Count(schema, `"array"`) != strings.Count(schema, `"items"`) {
			t.Errorf("%s: %s", tool.name, schema)
		}
	}
}

func TestBadArgumentsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ tool, arguments, want string }{
		{"run-read-query", `[]`, "must be a JSON object"},
		{"run-read-query", `{"connection":"a"}`, "sql is required"},
		{"run-read-query", `{"connection":"a","sql":1}`, `sql does not fit its schema, {"type":"string"}`},
		{"run-read-query", `{"connection":"a","sql":"x","limit":-1}`, "limit cannot be negative"},
		{"run-read-query", `{"connection":"a","sql":"x","offset":99999999999}`, "offset"},
		{"run-read-query", `{"connection":"a","sql":"x","parameters":[1]}`, "parameters must be an object"},
		{"delete-rows", `{"connection":"a","table":"t","wher":"id = 1"}`, `no argument "wher"`},
		{"describe-table", `{"connection":"a","table":"a\u0000b"}`, "NUL"},
		{"create-table", `{"connection":"a","table":"t","columns":[{"name":"a","type":"int","unique":true}]}`,
			`unknown field "unique"`},
	} {
		_, err := readArguments(find(c.tool), json.RawMessage(c.arguments))
		if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.arguments, err, c.want)
		}
	}
}
