// Package importer reads the connections that people already keep in other programs' files. It saves nothing.
package importer

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	unicodetext "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// Limits on one file.
const (
	MaxFileSize = 1 << 20
	MaxEntries  = 1000
	maxValue    = 16 << 10
	maxBrackets = 5000 // bounds nesting, for parsers that recurse
)

// Entry is one connection in a file, or the reason that it cannot be used. Connection.Name is set either way.
type Entry struct {
	Connection storage.Connection
	Secrets    connect.Secrets
	// Notes name the settings that were left behind.
	Notes []fault.Text
	Err   error
}

// source is a file's text, and what its paths and ${NAME} references are read against.
type source struct {
	text     string
	name     string
	dir      string
	variable func(string) (string, bool)
}

// ReadFile tells the format by the content. No error repeats a line, as a line may hold a password.
func ReadFile(path string) ([]Entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return read(path, content, os.LookupEnv)
}

func unreadable(path string, cause error) error {
	if os.IsNotExist(cause) {
		return fault.New(fault.Invalid, "there is no file at %s", path).WithID("import.noFile")
	}
	return fault.New(fault.Invalid, "the file %s cannot be read", path).WithCause(cause).WithID("file.unreadable")
}

func read(path string, content []byte, variable func(string) (string, bool)) ([]Entry, error) {
	if len(content) > MaxFileSize {
		return nil, fault.New(fault.Invalid, "the file is larger than %d bytes", MaxFileSize).WithID("import.tooLarge")
	}
	content, _, _ = transform.Bytes(unicodetext.BOMOverride(unicodetext.UTF8.NewDecoder()), content)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	if bad := strings.IndexAny(text, "\x00\uFFFD"); bad >= 0 {
		return nil, fault.New(fault.Invalid, "line %d is not UTF-8 text", 1+strings.Count(text[:bad], "\n")).
			WithHint("Save the file as UTF-8.").
			WithID("import.notText")
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return nil, fault.New(fault.Invalid, "the file holds more than %d opening brackets", maxBrackets).
			WithID("import.tooManyBrackets")
	}
	file := source{
		text: text, name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), dir: filepath.Dir(path),
		variable: variable,
	}
	entries, err := readerOf(text)(file)
	switch {
	case err != nil:
		return nil, err
	case len(entries) == 0:
		return nil, fault.New(fault.Invalid, "the file holds no connection that Drawbridge can read").
			WithHint("It reads DB_NAME=url lines, a servers.yaml, DBHub's [[sources]], " +
				"and ADO.NET connection strings.").
			WithID("import.empty")
	case len(entries) > MaxEntries:
		return nil, tooMany()
	}
	return entries, nil
}

func readerOf(text string) func(source) ([]Entry, error) {
	has := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	switch {
	case has(`\A\s*<`):
		return readWebConfig
	case has(`(?m)^\s*(\[\[\s*sources\s*\]\]|sources\s*=)`):
		return readDBHub
	case has(`(?m)^[\s{]*["']?servers["']?\s*:`):
		return readServers
	case has(`\A(\s|//.*)*\{`):
		return readAppSettings
	case has(`(?mi)^\s*(export\s+)?DB_\w+\s*=`):
		return readDotEnv
	}
	return readConnectionStrings
}

func tooMany() error {
	return fault.New(fault.Invalid, "the file holds more than %d connections", MaxEntries).WithID("import.tooMany")
}

// lineIn takes nothing but the line's number from a parser's error.
func lineIn(err error) string {
	return regexp.MustCompile(`line (\d+)`).FindStringSubmatch(err.Error() + " line 1")[1]
}

// finish turns a draft into an entry. The errors are those met while filling it.
func finish(name string, draft *connect.Draft, errs ...error) Entry {
	entry := Entry{Err: cmp.Or(errs...)}
	if entry.Err == nil {
		entry.Connection, entry.Secrets.Password, entry.Err = draft.Finish()
		entry.Notes = draft.Notes
	}
	entry.Connection.Name = name
	return entry
}

func (s source) parse(name, text string, errs ...error) Entry {
	draft := &connect.Draft{Dir: s.dir}
	return finish(name, draft, append(errs, draft.Parse(text))...)
}

// setAll applies the settings that are not empty, given as names and values in turn.
func setAll(draft *connect.Draft, namesAndValues ...string) error {
	for i := 0; i < len(namesAndValues); i += 2 {
		if value := namesAndValues[i+1]; value != "" {
			if err := draft.Set(namesAndValues[i], value); err != nil {
				return err
			}
		}
	}
	return nil
}

// count reads a limit. Empty is zero, which stands for the default.
func count(name, text string) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return 0, fault.New(fault.Invalid, "%s is not a whole number above zero", name).WithID("import.notNumber")
	}
	return int(number), nil
}

// expand fills in each ${NAME}. A bare $ stays, as passwords hold them.
func expand(text string, variable func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for {
		before, after, _ := strings.Cut(text, "${")
		reference, rest, closed := strings.Cut(after, "}")
		if !closed {
			return out.String() + text, nil
		}
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		value, isSet := variable(name)
		switch {
		case !isVariableName(name):
			value = "${" + reference + "}"
		case value == "" && hasFallback:
			value = fallback
		case !isSet:
			return "", fault.New(fault.Invalid, "it refers to the variable %s, which is not set", name).
				WithHint("Set it, and import again.").
				WithID("import.unsetVariable")
		}
		out.WriteString(before + value)
		if out.Len() > maxValue {
			return "", fault.New(fault.Invalid, "a value is longer than %d bytes once its variables are filled in",
				maxValue).
				WithID("import.valueTooLong")
		}
		text = rest
	}
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name,
		func(c rune) bool { return c != '_' && !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

func leftBehind(setting string) fault.Text {
	return fault.Textf("%s was not imported", setting).
		WithID("import.skipped")
}
