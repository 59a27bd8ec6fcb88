package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

func readDBHub(file source) ([]Entry, error) {
	var document struct{ Sources, Tools []map[string]any }
	if _, err := toml.Decode(file.text, &document); err != nil {
		var syntax toml.ParseError
		if !errors.As(err, &syntax) {
			return nil, fault.New(fault.Invalid,
				"sources and tools must be lists of tables, each under [[sources]] or [[tools]]")
		}
		return nil, fault.New(fault.Invalid, "the file is not valid TOML near line %d", syntax.Position.Line).
			WithHint("Give each key once, put text in quotes, " +
				"and use single quotes around a value that holds a backslash.")
	}
	if len(document.Sources) > MaxEntries {
		return nil, tooMany()
	}
	maxRows := map[string]any{}
	for _, tool := range document.Tools {
		if tool["name"] == "execute_sql" {
			maxRows[fmt.Sprint(tool["source"])] = tool["max_rows"]
		}
	}
	var entries []Entry
	for _, table := range document.Sources {
		if limit := maxRows[fmt.Sprint(table["id"])]; limit != nil {
			table["max_rows"] = limit
		}
		entries = append(entries, (&dbhubSource{file: file, unread: table}).entry())
	}
	return entries, nil
}

// dbhubSource gives up each setting as it is read, so that what remains can be named.
type dbhubSource struct {
	file   source
	unread map[string]any
	err    error
}

func (s *dbhubSource) take(key string) string {
	value, found := s.unread[key]
	if !found {
		return ""
	}
	delete(s.unread, key)
	text, err := expand(fmt.Sprint(value), s.file.variable)
	s.check(err)
	return text
}

func (s *dbhubSource) check(err error) { s.err = cmp.Or(s.err, err) }

func (s *dbhubSource) count(key string) int {
	number, err := count(key, s.take(key))
	s.check(err)
	return number
}

func (s *dbhubSource) entry() Entry {
	name, draft := s.take("id"), &connect.Draft{Dir: s.file.dir}
	kind, dsn := s.take("type"), s.take("dsn")
	if dsn == "" {
		draft.Engine = connect.EngineNamed(kind)
	}
	if dsn != "" {
		s.check(draft.Parse(dsn))
	} else if draft.Engine == "" {
		s.check(fault.New(fault.Invalid, "it has no dsn, and its type is not one of %s", connect.Schemes()))
	}
	// A password that is only a reference stays one, so that a changed variable is followed.
	if reference, isOne := strings.CutPrefix(fmt.Sprint(s.unread["password"]), "${"); isOne && draft.Password == "" {
		if variable, closed := strings.CutSuffix(reference, "}"); closed && isVariableName(variable) {
			draft.Auth.Env = variable
			delete(s.unread, "password")
		}
	}
	for _, key := range []string{"host", "port", "database", "user", "password", "instanceName", "authentication",
		"sslmode", "sslrootcert", "sslcert", "sslkey", "search_path"} {
		s.check(setAll(draft, key, s.take(key)))
	}
	if domain := s.take("domain"); domain != "" {
		draft.User = domain + `\` + draft.User
	}
	draft.Description = s.take("description")
	draft.Limits = storage.Limits{MaxRows: s.count("max_rows"), TimeoutSeconds: s.count("query_timeout")}
	sshSecret := s.tunnel(draft)

	entry := finish(name, draft, s.err)
	if entry.Err == nil {
		entry.Secrets.SSH = sshSecret
	}
	for _, key := range slices.Sorted(maps.Keys(s.unread)) {
		entry.Notes = append(entry.Notes, leftBehind(key))
	}
	return entry
}

func (s *dbhubSource) tunnel(draft *connect.Draft) (secret string) {
	target := s.take("ssh_host")
	if target == "" {
		return ""
	}
	if port := s.take("ssh_port"); port != "" {
		target = net.JoinHostPort(target, port)
	}
	user := s.take("ssh_user")
	asUser := func(host string) string {
		if user == "" || strings.Contains(host, "@") {
			return host
		}
		return user + "@" + host
	}
	draft.SSH = &storage.SSH{Target: asUser(target), KeyFile: connect.Absolute(s.file.dir, s.take("ssh_key"))}
	for jump := range strings.SplitSeq(s.take("ssh_proxy_jump"), ",") {
		jump = strings.TrimSpace(jump)
		if jump != "" && jump != "none" {
			draft.SSH.Jumps = append(draft.SSH.Jumps, asUser(jump))
		}
	}
	if draft.SSH.KeyFile != "" {
		return s.take("ssh_passphrase")
	}
	return s.take("ssh_password")
}
