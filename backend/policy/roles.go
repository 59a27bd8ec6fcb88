package policy

import (
	"slices"
	"strings"
)

// Roles are the roles of one caller. All of them apply: their grants add up, and so do their denies and shields.
type Roles []string

// roleSeparator is a character that no role's name may hold.
const roleSeparator = "/"

// ParseRoles reads what String wrote. An empty text is no role.
func ParseRoles(text string) Roles {
	if text == "" {
		return nil
	}
	return strings.Split(text, roleSeparator)
}

// String joins the names, as in "support/europe".
func (r Roles) String() string { return strings.Join(r, roleSeparator) }

// MarshalText writes the roles as String does.
func (r Roles) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (r *Roles) UnmarshalText(text []byte) error {
	*r = ParseRoles(string(text))
	return nil
}

// Include reports whether a rule or shield for this role applies to the caller. An empty role means everybody.
func (r Roles) Include(role string) bool { return role == "" || slices.Contains(r, role) }
