package admin

import (
	"slices"
	"strings"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// ParseRule reads a rule's type, SCHEMA.NAME and actions as they are typed.
func ParseRule(effect policy.Effect, kind, target, actions string) (rule policy.Rule, err error) {
	rule.Effect = effect
	rule.Kind = policy.Kind(strings.ToLower(kind))
	if err := checkKind(rule.Kind); err != nil {
		return rule, err
	}
	if rule.Schema, rule.Name, err = ParseTarget(rule.Kind, target); err != nil {
		return rule, err
	}
	rule.Actions, err = parseActions(rule.Kind, actions)
	return rule, err
}

// KindNames formats every type of object.
func KindNames() (names []string) {
	for _, kind := range policy.Kinds {
		names = append(names, string(kind))
	}
	return names
}

func checkKind(kind policy.Kind) error {
	if kind.Actions() == 0 {
		return fault.New(fault.Invalid, "%q is not a type of object", string(kind)).
			WithHint("The types are: %s.", strings.Join(KindNames(), ", "))
	}
	return nil
}

// allActions is what "all" stands for.
func allActions(kind policy.Kind) policy.Action { return kind.Actions() &^ policy.Trust }

// actionWords formats what parseActions reads.
func actionWords(rule *policy.Rule) []string {
	if all := allActions(rule.Kind); rule.Actions&all == all && len(all.Each()) > 1 {
		return append([]string{"all"}, (rule.Actions &^ all).Names()...)
	}
	return rule.Actions.Names()
}

func parseActions(kind policy.Kind, text string) (actions policy.Action, err error) {
	for _, name := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		one := policy.ActionNamed(name) & (kind.Actions() | policy.Override)
		if name == "all" {
			one = allActions(kind)
		}
		if slices.Contains([]string{"drop", "edit", "alter", "truncate"}, name) {
			return 0, fault.New(fault.Refused, "%s is not an action, and no rule can name it", name).
				WithHint("Drawbridge never drops or replaces an object for a client. Do that yourself, with the " +
					"database's own tools.")
		} else if one == 0 {
			return 0, noAction(kind, name)
		}
		actions |= one
	}
	return actions, nil
}

func noAction(kind policy.Kind, name string) error {
	return fault.New(fault.Invalid, "%q is not an action on a %s", name, string(kind)).
		WithHint("Its actions are: %s. The word all stands for every one but trust.",
			strings.Join(kind.Actions().Names(), ", "))
}

// ParseTarget splits SCHEMA.NAME at the first dot outside double quotes. For a kind that has no schema, what
// comes before the dot is dropped, unless it has an @: the dots of app@10.0.0.1 belong to the name.
func ParseTarget(kind policy.Kind, text string) (schema, name string, err error) {
	parts, err := splitNames(text, '.', 2)
	switch {
	case err != nil:
		return "", "", err
	case kind.InSchema() && (len(parts) == 1 || parts[0] == "" || parts[1] == ""):
		return "", "", fault.New(fault.Invalid, "%q is not of the form SCHEMA.NAME", text).
			WithHint("The schema is usually public on PostgreSQL, dbo on SQL Server, main on SQLite, and the " +
				"database on MySQL. '*.*' is everything.")
	case kind.InSchema():
		return parts[0], parts[1], nil
	case strings.Contains(parts[0], "@"):
		return "", strings.Join(parts, "."), nil
	}
	return "", parts[len(parts)-1], nil
}

// ParseColumns splits a list at the commas outside double quotes.
func ParseColumns(text string) ([]string, error) { return splitNames(text, ',', -1) }

// splitNames cuts the text into at most limit names, and takes their quotes off. Spaces around a name count only
// inside quotes.
func splitNames(text string, separator byte, limit int) (names []string, err error) {
	quoted, start := false, 0
	for i := range len(text) {
		if text[i] == '"' {
			quoted = !quoted
		} else if text[i] == separator && !quoted && len(names)+1 != limit {
			names = append(names, unquote(text[start:i]))
			start = i + 1
		}
	}
	if quoted {
		return nil, fault.New(fault.Invalid, "a double quote in %s is never closed", text).
			WithHint(`Write the name a"b as "a""b".`)
	}
	return append(names, unquote(text[start:])), nil
}

func unquote(text string) string {
	pieces := strings.Split(strings.TrimSpace(text), `"`)
	for i := 2; i < len(pieces)-1; i += 2 {
		if pieces[i] == "" {
			pieces[i] = `"` // between two quoted pieces: a doubled quote
		}
	}
	return strings.Join(pieces, "")
}

func quoteName(name string) string {
	if strings.ContainsAny(name, `.,"`) || name != strings.TrimSpace(name) {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

// FormatTarget formats what ParseTarget reads. The schema is empty for a kind that has none.
func FormatTarget(schema, name string) string {
	if schema == "" {
		return quoteName(name)
	}
	return quoteName(schema) + "." + quoteName(name)
}
