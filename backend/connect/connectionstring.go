package connect

import (
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

type pair struct{ name, value string }

// IsConnectionString reports whether text has the form "Server=...;Database=..." of ADO.NET and ODBC.
func IsConnectionString(text string) bool {
	for part := range strings.SplitSeq(text, ";") {
		if name, _, found := strings.Cut(part, "="); found && kindOf(name) == addressSetting {
			return true
		}
	}
	return false
}

func (d *Draft) parseConnectionString(text string) error {
	pairs, err := splitPairs(text)
	if err != nil {
		return err
	}
	if d.Engine == "" {
		if d.Engine, err = engineOfPairs(pairs); err != nil {
			return err
		}
	}
	return d.setPairs(text)
}

func (d *Draft) setPairs(text string) error {
	pairs, err := splitPairs(text)
	for _, p := range pairs {
		if err == nil && kindOf(p.name) != odbcSetting {
			err = d.Set(p.name, p.value)
		}
	}
	return err
}

// engineOfPairs tells the provider by the names that only it uses.
func engineOfPairs(pairs []pair) (string, error) {
	values := map[string]string{}
	for _, p := range pairs {
		values[engine.PlainName(p.name)] = strings.ToLower(p.value)
	}
	source, driver := values["datasource"], values["driver"]+values["provider"]
	port, _ := strconv.Atoi(values["port"]) // zero when there is none
	switch {
	case EngineOfDriver(driver) != "":
		return EngineOfDriver(driver), nil
	case driver != "":
	case HasSQLiteEnding(source) && values["initialcatalog"]+values["database"]+values["userid"] == "":
		return FileEngine(), nil
	case EngineOnPort(port) != "":
		return EngineOnPort(port), nil
	case values["host"] != "":
		return EngineOfDriver("Npgsql"), nil
	case values["port"] == "" && values["sslmode"] == "":
		return EngineOfDriver("SqlClient"), nil
	}
	return "", fault.New(fault.Invalid, "the connection string does not say which engine it is for").
		WithHint("Add Driver=PostgreSQL, Driver=MySQL or Driver=SQL Server to it, or write it as a URL.")
}

// splitPairs reads name=value;name=value. A value may be in quotes or braces, with the closing one doubled inside.
func splitPairs(text string) ([]pair, error) {
	malformed := fault.New(fault.Invalid, "the connection string is not a list of name=value parts").
		WithHint("Put a value that holds ; in double quotes, and double any quote inside it.")
	var pairs []pair
	for {
		text = strings.TrimLeft(text, "; ")
		if text == "" {
			return pairs, nil
		}
		name, rest, found := strings.Cut(text, "=")
		if !found || strings.ContainsFunc(name, notIn("_-. ")) {
			return nil, malformed
		}
		value, rest, closed := cutValue(strings.TrimLeft(rest, " "))
		if !closed {
			return nil, malformed
		}
		pairs, text = append(pairs, pair{strings.TrimSpace(name), value}), rest
	}
}

func cutValue(text string) (value, rest string, closed bool) {
	if text == "" || !strings.Contains(`"'{`, text[:1]) {
		value, rest, _ = strings.Cut(text, ";")
		return strings.TrimSpace(value), rest, true
	}
	closer := strings.Replace(text[:1], "{", "}", 1)
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], closer+closer):
			i++
		case text[i] == closer[0]:
			rest = strings.TrimLeft(text[i+1:], " ")
			return strings.ReplaceAll(text[1:i], closer+closer, closer), rest, rest == "" || rest[0] == ';'
		}
	}
	return "", "", false
}
