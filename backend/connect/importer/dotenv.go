package importer

import (
	"maps"
	"os"
	"slices"
	"strings"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
)

const maxRowsVariable = "DB_MAX_ROWS"

// assignment is a variable's value, or why it has none.
type assignment struct {
	value string
	err   error
}

// ReadEnvironment finds DB_NAME=url in this process's environment.
func ReadEnvironment() ([]Entry, error) {
	variables := map[string]assignment{}
	for _, line := range os.Environ() {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = assignment{value: value}
	}
	entries, err := source{}.fromVariables(variables)
	if err == nil && len(entries) == 0 {
		err = fault.New(fault.Invalid, "no variable of the form DB_NAME holds a database URL")
	}
	return entries, err
}

// readDotEnv is not the usual library, which drops $WORD from a password without a word, and quotes the rest
// of the file in its errors.
func readDotEnv(file source) ([]Entry, error) {
	variables := map[string]assignment{}
	lookup := func(name string) (string, bool) {
		if earlier, found := variables[name]; found {
			return earlier.value, earlier.err == nil
		}
		return file.variable(name)
	}
	number := 0
	for line := range strings.Lines(file.text) {
		number++
		name, text, found := strings.Cut(line, "=")
		if words := strings.Fields(name); found && (len(words) == 1 || len(words) == 2 && words[0] == "export") {
			value, err := dotEnvValue(strings.TrimSpace(text), number, lookup)
			variables[words[len(words)-1]] = assignment{value, err}
		}
	}
	return file.fromVariables(variables)
}

func dotEnvValue(text string, line int, lookup func(string) (string, bool)) (string, error) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		text, _, _ = strings.Cut(strings.ReplaceAll(" "+text, "\t#", " #"), " #")
		return expand(strings.TrimSpace(text), lookup)
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[0] == '"' && text[i] == '\\':
			i++
		case text[i] != text[0]:
		case !strings.HasPrefix(strings.TrimSpace(text[i+1:])+"#", "#"):
			i = len(text)
		case text[0] == '\'':
			return text[1:i], nil
		default:
			return expand(strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(text[1:i]), lookup)
		}
	}
	return "", fault.New(fault.Invalid, "the quotes on line %d do not enclose its whole value", line)
}

func (s source) fromVariables(variables map[string]assignment) ([]Entry, error) {
	limit := variables[maxRowsVariable]
	if limit.err != nil {
		return nil, limit.err
	}
	maxRows, err := count(maxRowsVariable, limit.value)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		name, isOurs := strings.CutPrefix(strings.ToLower(variable), "db_")
		given := variables[variable]
		if isOurs && isVariableName(name) && (given.err != nil || namesDatabase(given.value)) {
			entry := s.parse(name, given.value, given.err)
			entry.Connection.Limits.MaxRows = maxRows
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// namesDatabase passes over DB_HOST, DB_PASSWORD and their kin.
func namesDatabase(value string) bool {
	scheme, rest, _ := strings.Cut(value, ":")
	return strings.Contains(value, "://") || connect.IsConnectionString(value) || connect.HasSQLiteEnding(value) ||
		connect.EngineNamed(scheme) == connect.FileEngine() && rest != ""
}
