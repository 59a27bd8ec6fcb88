package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// MaxRuleFile is the most bytes that a rule file may have.
const MaxRuleFile = 16 << 20

const ruleFileHeader = "# Drawbridge rules. `drawbridge rule import` gives each connection below exactly these " +
	"rules and shields.\n"

type ruleFile struct {
	Connections map[string][]ruleLine `yaml:"connections"`
}

// ruleLine is one entry in a file. Of the first five fields, exactly one is set.
type ruleLine struct {
	Allow  string `yaml:"allow,omitempty"`  // a type
	Deny   string `yaml:"deny,omitempty"`   // a type
	Hide   string `yaml:"hide,omitempty"`   // a column
	Mask   string `yaml:"mask,omitempty"`   // a column
	Filter string `yaml:"filter,omitempty"` // a predicate

	Name    string   `yaml:"name,omitempty"`
	Table   string   `yaml:"table,omitempty"`
	Actions []string `yaml:"actions,omitempty"`
	Style   string   `yaml:"style,omitempty"`
	Role    string   `yaml:"role,omitempty"`
	Label   string   `yaml:"label,omitempty"`
	Digests []string `yaml:"digests,omitempty"`

	number int // of the line in the file
}

// plainLine has ruleLine's fields without its methods.
type plainLine ruleLine

// MarshalYAML keeps an entry on one line, which is what a diff shows best.
func (l ruleLine) MarshalYAML() (any, error) {
	// It is in flow style from the start: the library cannot read back its own block of text that begins with a tab.
	var holder yaml.Node
	if err := holder.Encode(struct {
		Line plainLine `yaml:"line,flow"`
	}{plainLine(l)}); err != nil {
		return nil, err
	}
	return holder.Content[1], nil
}

// UnmarshalYAML refuses a key that is misspelled or has no value: an allow that lost its role would be for everybody.
func (l *ruleLine) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return atLine(node.Line, notAnEntry())
	}
	if err := node.Decode((*plainLine)(l)); err != nil {
		return err
	}
	l.number = node.Line
	var keys []string
	switch {
	case l.Allow != "", l.Deny != "":
		keys = []string{"allow", "deny", "name", "actions", "role", "label", "digests"}
	case l.Mask != "":
		keys = []string{"mask", "table", "style", "role"}
	case l.Hide != "":
		keys = []string{"hide", "table", "role"}
	case l.Filter != "":
		keys = []string{"filter", "table", "role"}
	}
	if keys == nil || l.Allow != "" && l.Deny != "" {
		return atLine(node.Line, notAnEntry())
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if key, value := pair[0], pair[1]; !slices.Contains(keys, key.Value) {
			return atLine(key.Line, fault.New(fault.Invalid, "%q does not belong here", key.Value).
				WithHint("This entry takes: %s. Put quotes around a value that holds a comma.",
					strings.Join(keys, ", ")))
		} else if value.ShortTag() == "!!null" || value.Kind == yaml.ScalarNode && value.Value == "" {
			return atLine(key.Line, fault.New(fault.Invalid, "%s has no value", key.Value))
		}
	}
	return nil
}

func notAnEntry() error {
	return fault.New(fault.Invalid, "an entry needs exactly one of allow, deny, hide, mask and filter").
		WithHint("For example: - {allow: table, name: public.orders, actions: [select]}")
}

func atLine(number int, err error) error {
	cause := fault.From(err)
	located := fault.New(cause.Code, "line %d: %s", number, cause.Message.String())
	located.Hint = cause.Hint
	return located
}

func lineOf(entry Entry) ruleLine {
	parts := entry.Parts()
	if r := entry.Rule; r != nil {
		line := ruleLine{
			Allow: parts.Kind, Name: parts.Target, Actions: actionWords(r), Role: r.Role, Label: r.Label,
			Digests: r.Digests,
		}
		if r.Effect == policy.Deny {
			line.Allow = ""
			line.Deny = parts.Kind
		}
		return line
	}
	s := entry.Shield
	line := ruleLine{Hide: s.Column, Filter: s.Predicate, Table: parts.Target, Style: string(s.Style), Role: s.Role}
	if s.Treatment == policy.Mask {
		line.Hide = ""
		line.Mask = s.Column
	}
	return line
}

func (l *ruleLine) entry(connection string) (Entry, error) {
	if l.Allow != "" || l.Deny != "" {
		effect := policy.Allow
		if l.Deny != "" {
			effect = policy.Deny
		}
		rule, err := ParseRule(effect, l.Allow+l.Deny, l.Name, strings.Join(l.Actions, ","))
		rule.Connection = connection
		rule.Role = l.Role
		rule.Label = l.Label
		entry := Entry{Rule: &rule}
		if entry.givesTrust() {
			rule.Digests = strings.Fields(strings.Join(l.Digests, " "))
		}
		return entry, err
	}
	shield := policy.Shield{
		Connection: connection, Role: l.Role, Treatment: policy.Filter, Column: l.Hide + l.Mask,
		Style: policy.Style(l.Style), Predicate: l.Filter,
	}
	if l.Hide != "" {
		shield.Treatment = policy.Hide
	} else if l.Mask != "" {
		shield.Treatment = policy.Mask
	}
	var err error
	shield.Schema, shield.Table, err = ParseTarget(policy.Table, l.Table)
	return Entry{Shield: &shield}, err
}

func parseRuleFile(text []byte) (file ruleFile, err error) {
	if len(text) > MaxRuleFile {
		return file, fault.New(fault.Invalid, "the rule file is larger than %d MiB", MaxRuleFile>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(&file)
	var extra any
	switch {
	case errors.As(err, new(*fault.Error)):
		return file, err
	case err != nil && !errors.Is(err, io.EOF):
		return file, fault.New(fault.Invalid, "this is not a rule file: %s",
			strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")).
			WithHint("It is YAML in UTF-8, as exporting writes it: actions are a list in [brackets], and a value " +
				"that starts with * needs quotes.")
	case file.Connections == nil:
		return file, fault.New(fault.Invalid, "the rule file has no connections").
			WithHint("Export some rules to see the format.")
	}
	if err := decoder.Decode(&extra); extra != nil || err != nil && !errors.Is(err, io.EOF) {
		return file, fault.New(fault.Invalid, "the rule file holds more than one YAML document")
	}
	return file, nil
}

// ExportRules writes the rules and shields of the named connections, or of all, as YAML. The same rules give the
// same text, in whatever order they were made.
func (a *Admin) ExportRules(ctx context.Context, connections ...string) ([]byte, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if len(connections) == 0 {
		for i := range snapshot.Connections {
			connections = append(connections, snapshot.Connections[i].Name)
		}
	}
	file := ruleFile{Connections: map[string][]ruleLine{}}
	for _, name := range connections {
		if _, err := connectionIn(snapshot, name); err != nil {
			return nil, err
		}
		entries := entriesOf(snapshot.RulesOf(name))
		slices.SortFunc(entries, func(x, y Entry) int {
			p, q := x.Parts(), y.Parts()
			return cmp.Or(cmp.Compare(p.Role, q.Role), cmp.Compare(p.Target, q.Target),
				cmp.Compare(x.String(), y.String()))
		})
		lines := make([]ruleLine, len(entries))
		for i, entry := range entries {
			lines[i] = lineOf(entry)
		}
		file.Connections[name] = lines
	}
	text := bytes.NewBufferString(ruleFileHeader)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}
