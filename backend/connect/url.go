package connect

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

const maxURL = 16 << 10

// ParseURL reads a database URL as people paste it, an ADO.NET connection string, or the path of a SQLite file.
// The password comes back apart from the connection. No error repeats any text that could be part of one.
func ParseURL(text string) (connection storage.Connection, password string, err error) {
	var draft Draft
	if err := draft.Parse(text); err != nil {
		return storage.Connection{}, "", err
	}
	return draft.Finish()
}

// Parse fills the draft from anything that ParseURL reads. A connection string is read for the draft's engine, if set.
func (d *Draft) Parse(text string) error {
	text = unquote(strings.TrimSpace(text))
	switch {
	case text == "":
		return badURL(fault.New(fault.Invalid, "the URL is empty").WithID("url.empty"))
	case len(text) > maxURL:
		return fault.New(fault.Invalid, "the URL is longer than %d bytes", maxURL).WithID("url.tooLong")
	case strings.ContainsFunc(text, unicode.IsControl):
		return fault.New(fault.Invalid, "the URL holds a line break or another control character").
			WithID("url.controlCharacter")
	}
	scheme, rest, hasScheme := strings.Cut(strings.TrimPrefix(text, "jdbc:"), ":")
	named := EngineNamed(scheme)
	switch {
	case hasScheme && Describe(named).IsFile():
		d.Engine = named
		return d.parseFileURL(rest)
	case named != "" && strings.HasPrefix(rest, "//"):
		d.Engine = named
		return d.parseServerURL(rest[2:])
	case IsConnectionString(text):
		return d.parseConnectionString(text)
	case strings.HasPrefix(rest, "//") && len(scheme) > 1:
		return badURL(fault.New(fault.Invalid, "the URL's scheme is not one of %s", Schemes()).
			WithID("url.unknownScheme"))
	case (strings.ContainsAny(text, "@=") || hasScheme && !hasDrive(text)) && !exists(d.absolute(text)):
		return badURL(fault.New(fault.Invalid, "this is neither a database URL nor the path of a file").
			WithID("url.unrecognised"))
	}
	d.Engine, d.Database = FileEngine(), text
	return nil
}

// hasInstances reports whether the engine's addresses are written as SQL Server's are.
func (d *Draft) hasInstances() bool { return Describe(d.Engine).Has(engine.InstanceField) }

func (d *Draft) parseServerURL(rest string) error {
	separators := "&"
	if d.hasInstances() {
		separators = "&;"
	}
	// A password may hold any character, so it runs to the last @ that is not in a setting's value.
	if at := strings.LastIndexByte(rest[:firstSetting(rest)], '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		rest = rest[at+1:]
		_, afterAt, _ := strings.Cut(password, "@")
		if strings.ContainsAny(user, "/?") || strings.Contains(afterAt, "/") && !strings.ContainsAny(rest, "/:?;") {
			return fault.New(fault.Invalid, "it is not clear which @ in the URL comes before the host").
				WithHint("Write every other @ as %%40.").WithID("url.ambiguousHost")
		}
		d.User, d.Password = unescape(user), unescape(password)
	}
	location, query := rest, ""
	if end := strings.IndexAny(rest, "?"+separators[1:]); end >= 0 {
		location, query = rest[:end], rest[end+1:]
		if rest[end] == ';' { // JDBC's form
			if err := d.setLocation(location); err != nil {
				return err
			}
			return d.setPairs(query)
		}
	}
	if err := d.setLocation(location); err != nil {
		return err
	}
	path := d.Database
	if err := d.setQuery(query, separators); err != nil {
		return err
	}
	if d.hasInstances() && d.Instance == "" && d.Database != path {
		d.Instance = path // go-mssqldb's form: sqlserver://host/instance?database=name
	}
	return nil
}

// firstSetting is the position of the first "?name=", "&name=" or ";name=" with a name that we know.
func firstSetting(text string) int {
	for i, c := range text {
		if c == '?' || c == '&' || c == ';' {
			window := text[i+1 : min(len(text), i+40)]
			if name, _, found := strings.Cut(window, "="); found && kindOf(name) != unknownSetting {
				return i
			}
		}
	}
	return len(text)
}

func (d *Draft) setLocation(location string) error {
	address, database, _ := strings.Cut(location, "/")
	if network, inner, found := strings.Cut(location, "("); found && (network == "tcp" || network == "unix") {
		address, database, _ = strings.Cut(inner, ")") // the Go MySQL driver's form
		database = strings.TrimPrefix(database, "/")
	}
	d.Database = unescape(strings.TrimSuffix(database, "/"))
	return d.setAddress(unescape(address))
}

func (d *Draft) setQuery(query, separators string) error {
	for query != "" {
		end := endOfSetting(query, separators)
		name, value, _ := strings.Cut(query[:end], "=")
		query = query[min(end+1, len(query)):]
		name = unescape(strings.ReplaceAll(name, "+", " "))
		switch kindOf(name) {
		case passwordSetting:
			if next, _, _ := strings.Cut(query, "="); query != "" && kindOf(next) == unknownSetting {
				return fault.New(fault.Invalid, "it is not clear where the password in the URL ends").
					WithHint("Write & in a password as %%26 and ; as %%3B, and put other settings before it.").
					WithID("url.ambiguousPassword")
			}
		case odbcSetting:
			value = strings.ReplaceAll(value, "+", " ")
		default: // a + stays a +, as in libpq
		}
		if err := d.Set(name, unescape(value)); err != nil {
			return err
		}
	}
	return nil
}

// endOfSetting passes over a separator that no "name=" follows, as that one belongs to the value.
func endOfSetting(query, separators string) int {
	for i, c := range query {
		if strings.ContainsRune(separators, c) {
			name, _, found := strings.Cut(query[i+1:min(len(query), i+64)], "=")
			if found && name != "" && !strings.ContainsFunc(name, notIn("_-.+% ")) {
				return i
			}
		}
	}
	return len(query)
}

// setAddress reads host, host:port, [v6]:port, a socket's path, and SQL Server's tcp:host\instance,port.
func (d *Draft) setAddress(address string) error {
	if strings.HasPrefix(address, "/") {
		d.Host = address
		if colon := strings.LastIndexByte(address, ':'); colon > 0 && !strings.Contains(address[colon:], "/") {
			d.Host = address[:colon]
			return d.setPort(address[colon+1:])
		}
		return nil
	}
	if d.hasInstances() {
		return d.setSQLServerAddress(address)
	}
	if strings.Contains(address, ",") {
		return fault.New(fault.Invalid, "the URL names several hosts").
			WithHint("Name one, or add a connection for each.").
			WithID("url.severalHosts")
	}
	return d.setHostPort(address)
}

func (d *Draft) setSQLServerAddress(address string) error {
	_, afterColon, _ := strings.Cut(address, ":")
	_, notAPort := strconv.ParseUint(afterColon, 10, 16)
	switch lower := strings.ToLower(address); {
	case notAPort == nil && !strings.HasPrefix(lower, "(localdb)"): // a host can have a protocol's name
	case strings.HasPrefix(lower, "tcp:"):
		address = address[len("tcp:"):]
	case strings.HasPrefix(lower, "np:"), strings.HasPrefix(lower, "lpc:"), strings.HasPrefix(lower, "(localdb)"):
		return fault.New(fault.Invalid, "named pipes, shared memory and LocalDB are not supported").
			WithHint("Turn on TCP/IP in SQL Server Configuration Manager, and give the host and port.").
			WithID("url.localTransport")
	}
	address, port, _ := strings.Cut(address, ",")
	address, instance, _ := strings.Cut(address, `\`)
	if name, after, found := strings.Cut(instance, ":"); found {
		instance, port = name, after
	}
	d.Instance = strings.TrimLeft(instance, `\`)
	if address == "." || strings.EqualFold(address, "(local)") {
		address = "localhost"
	}
	if err := d.setHostPort(address); err != nil {
		return err
	}
	return d.setPort(port)
}

func (d *Draft) setHostPort(address string) error {
	d.Host = address
	if _, err := netip.ParseAddr(address); err == nil {
		return nil
	}
	port := ""
	if colon := strings.LastIndexByte(address, ':'); colon > strings.LastIndexByte(address, ']') {
		d.Host, port = address[:colon], address[colon+1:]
	}
	if len(d.Host) > 2 && d.Host[0] == '[' && d.Host[len(d.Host)-1] == ']' {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	return d.setPort(port)
}

func (d *Draft) setPort(text string) error {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return badPort()
	}
	d.Port = int(port)
	return nil
}

// unescape leaves text as it is unless all of it is well escaped: people paste passwords with a bare %.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func unquote(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

// notIn matches whatever is not a letter, a digit or one of others.
func notIn(others string) func(rune) bool {
	return func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(others, c)
	}
}

func badURL(err *fault.Error) error {
	return err.WithHint("Write it like postgres://user@host:5432/database, or give the path of a SQLite file.").
		WithID("url.invalid")
}

func badPort() error {
	return badURL(fault.New(fault.Invalid, "the port is not a number from 1 to 65535").WithID("port.invalid"))
}
