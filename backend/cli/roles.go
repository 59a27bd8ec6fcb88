package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"drawbridge/backend/policy"
)

// An unset shell variable must not turn a rule for one role into a rule for everybody, or free a caller of its role.
var errEmptyRole = errors.New("it is empty; leave it out to mean everybody")

// roleList is a --role that can be repeated.
type roleList struct{ roles *policy.Roles }

func (l roleList) Type() string   { return "string" }
func (l roleList) String() string { return l.roles.String() }

func (l roleList) Set(role string) error {
	if role == "" {
		return errEmptyRole
	}
	if !slices.Contains(*l.roles, role) {
		*l.roles = append(*l.roles, role)
	}
	return nil
}

// rolesFlag adds --role to a command that describes a caller, who may have several.
func (a *app) rolesFlag(cmd *cobra.Command, roles *policy.Roles, usage string) {
	cmd.Flags().Var(roleList{roles}, "role", usage+"; repeat it for several")
	_ = cmd.RegisterFlagCompletionFunc("role", a.completeRoles)
}

// singleRole is a --role that names the one role of a rule or shield.
type singleRole string

func (r *singleRole) Type() string   { return "string" }
func (r *singleRole) String() string { return string(*r) }

func (r *singleRole) Set(role string) error {
	switch {
	case role == "":
		return errEmptyRole
	case *r != "" && string(*r) != role:
		return errors.New("this command takes one role; run it once for each")
	}
	*r = singleRole(role)
	return nil
}

// roleFlag adds --role to a command that saves rules or shields.
func (a *app) roleFlag(cmd *cobra.Command, usage string) *string {
	role := new(singleRole)
	cmd.Flags().Var(role, "role", usage)
	_ = cmd.RegisterFlagCompletionFunc("role", a.completeRoles)
	return (*string)(role)
}

// warnOfUnknownRoles tells the operator early what the caller will be told on each call.
func (a *app) warnOfUnknownRoles(cmd *cobra.Command, roles policy.Roles) {
	for _, role := range a.snapshot(cmd.Context()).UnknownRoles(roles) {
		remark(cmd, "warning: no rule names the role %q, so a caller with it reaches nothing", role)
	}
}
