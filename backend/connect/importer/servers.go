package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
)

// server is one entry of a servers.yaml. Numbers are read as text, so that quotes around them do no harm.
type server struct {
	Dialect, Host, Port, Database, Auth, Username, Password, Description string

	PasswordEnv string               `yaml:"password_env"`
	MaxRows     string               `yaml:"max_rows"`
	Others      map[string]yaml.Node `yaml:",inline"`
}

func readServers(file source) ([]Entry, error) {
	var document struct{ Servers yaml.Node }
	if err := yaml.Unmarshal([]byte(file.text), &document); err != nil {
		return nil, fault.New(fault.Invalid, "the file is not valid YAML near line %s", lineIn(err)).
			WithHint("Indent with spaces, give each key once, and put quotes around a value that holds : or #.")
	}
	servers := document.Servers
	if servers.Kind != yaml.MappingNode {
		return nil, fault.New(fault.Invalid, "servers must map each name to its settings")
	}
	if len(servers.Content) > 2*MaxEntries {
		return nil, tooMany()
	}
	var entries []Entry
	for pair := range slices.Chunk(servers.Content, 2) {
		var settings server
		if pair[1].Decode(&settings) != nil {
			entries = append(entries, finish(pair[0].Value, nil,
				fault.New(fault.Invalid, "the settings at line %d must each be given once, as name: value",
					pair[1].Line)))
			continue
		}
		entries = append(entries, settings.entry(pair[0].Value, file))
	}
	return entries, nil
}

func (s server) entry(name string, file source) Entry {
	draft := &connect.Draft{Dir: file.dir}
	draft.Engine = connect.EngineNamed(strings.TrimSpace(s.Dialect))
	if draft.Engine == "" {
		return finish(name, nil, fault.New(fault.Invalid, "its dialect is not one of %s", connect.Schemes()))
	}
	maxRows, err := count("max_rows", s.MaxRows)
	draft.Limits.MaxRows, draft.Description = maxRows, s.Description
	if connect.IsFile(&draft.Connection) {
		draft.Database = cmp.Or(s.Database, s.Host)
	} else {
		err = cmp.Or(err, setAll(draft, "host", s.Host, "port", s.Port, "database", s.Database, "user", s.Username,
			"authentication", s.Auth))
		draft.Password = s.Password
		if s.Password == "" && !draft.Auth.Integrated {
			draft.Auth.Env = s.PasswordEnv
		}
		if s.Host == "" {
			err = fault.New(fault.Invalid, "it has no host")
		}
	}
	entry := finish(name, draft, err)
	for _, setting := range slices.Sorted(maps.Keys(s.Others)) {
		// "password:secret" without its space is a key.
		if isVariableName(setting) {
			entry.Notes = append(entry.Notes, leftBehind(setting))
		}
	}
	return entry
}
