package importer

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
)

// readConnectionStrings takes one on each line, and names it after its database.
func readConnectionStrings(file source) ([]Entry, error) {
	var (
		entries []Entry
		stray   int
	)
	for i, line := range strings.Split(file.text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "", line[0] == '#', line[0] == ';', strings.HasPrefix(line, "//"):
		case !connect.IsConnectionString(strings.Trim(line, `"'`)) && !strings.Contains(line, "://"):
			stray = cmp.Or(stray, i+1)
		default:
			entry := file.parse("", line)
			database := entry.Connection.Database
			if connect.IsFile(&entry.Connection) {
				database = strings.TrimSuffix(filepath.Base(database), filepath.Ext(database))
			}
			entry.Connection.Name = cmp.Or(database, entry.Connection.Host, file.name)
			if entry.Err != nil {
				problem := fault.From(entry.Err)
				entry.Err = &fault.Error{
					Code: problem.Code, Message: fault.Textf("line %d: %s", i+1, problem.Message), Hint: problem.Hint,
				}
			}
			entries = append(entries, entry)
		}
	}
	if stray != 0 && len(entries) > 0 {
		return nil, fault.New(fault.Invalid, "line %d is not a connection string", stray).
			WithHint("Keep each connection string on one line, and start any other line with #.")
	}
	return entries, nil
}

// readAppSettings reads .NET's appsettings.json, which may have comments and trailing commas.
func readAppSettings(file source) ([]Entry, error) {
	var document struct{ ConnectionStrings map[string]string }
	standard, err := hujson.Standardize([]byte(file.text + "\n"))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the file is not valid JSON near line %s", lineIn(err)).
			WithHint("Check its quotes and commas, and write each backslash twice.")
	}
	if json.Unmarshal(standard, &document) != nil {
		return nil, fault.New(fault.Invalid, "ConnectionStrings must map each name to a string")
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(document.ConnectionStrings)) {
		entries = append(entries, file.connectionString(name, "", document.ConnectionStrings[name]))
	}
	return entries, nil
}

// readWebConfig reads the <add name connectionString providerName> elements of a web.config or app.config.
func readWebConfig(file source) ([]Entry, error) {
	decoder := xml.NewDecoder(strings.NewReader(file.text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var entries []Entry
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			line, _ := decoder.InputPos()
			return nil, fault.New(fault.Invalid, "the file is not valid XML near line %d", line).
				WithHint("Check its tags and quotes, and write & as &amp;.")
		}
		if element, isStart := token.(xml.StartElement); isStart && element.Name.Local == "add" {
			attributes := map[string]string{}
			for _, attribute := range element.Attr {
				attributes[attribute.Name.Local] = attribute.Value
			}
			if text, found := attributes["connectionString"]; found {
				entries = append(entries, file.connectionString(attributes["name"], attributes["providerName"], text))
			}
		}
	}
}

func (s source) connectionString(name, provider, text string) Entry {
	if !connect.IsConnectionString(text) && !strings.Contains(text, "://") {
		return finish(name, nil, fault.New(fault.Invalid, "it names no Server, Data Source or Host"))
	}
	draft := &connect.Draft{Dir: s.dir}
	draft.Engine = connect.EngineOfDriver(provider)
	return finish(name, draft, draft.Parse(text))
}
