package cli

import (
	"time"

	"github.com/spf13/cobra"

	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

func newTokenCommand(a *app) *cobra.Command {
	return group(&cobra.Command{Use: "token", Aliases: []string{"tokens"}, Short: "Let clients in over HTTP"},
		newTokenAddCommand(a), newTokenListCommand(a), newTokenRevokeCommand(a))
}

func newTokenAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a token, and print it this once",
		Long: "The token alone goes to standard output. Only its SHA-256 is kept. The audit names its " +
			"calls by NAME.",
		Example:           "  drawbridge token add reports --role analyst --max-rows 200 --expires 90d",
		Args:              argsOfUse,
		ValidArgsFunction: positions(),
	}
	var roles policy.Roles
	a.rolesFlag(cmd, &roles, "apply the rules of the role with this `NAME` too")
	maxRows := cmd.Flags().Int("max-rows", 0, "at most `N` rows a reply, where a connection allows more")
	expires := cmd.Flags().String("expires", "", "stop working after a `DURATION`, such as 12h or 90d (default never)")
	cmd.RunE = a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
		token := storage.Token{Name: args[0], Roles: roles, MaxRows: *maxRows}
		if cmd.Flags().Changed("expires") {
			lifetime, err := parseSpan(*expires)
			if err != nil || lifetime <= 0 {
				return usageError(cmd, "--expires is a duration, such as 30m, 12h or 90d")
			}
			token.Expires = time.Now().Add(lifetime)
		}
		secret, err := adm.AddToken(cmd.Context(), token)
		if err != nil {
			return err
		}
		say(cmd, "%s", secret)
		remark(cmd, "This token is not shown again. A client sends it in the header Authorization: Bearer TOKEN.")
		a.warnOfUnknownRoles(cmd, roles)
		return nil
	})
	return cmd
}

func newTokenListCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens' names, roles and limits", Args: argsOfUse, ValidArgsFunction: positions(),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, _ []string) error {
			tokens, err := adm.Tokens(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd, tokens)
			case len(tokens) == 0:
				say(cmd, "No tokens yet. Make one with `drawbridge token add NAME`.")
				return nil
			}
			listing := newTable("NAME", "ROLE", "MAX ROWS", "CREATED", "EXPIRES")
			for _, token := range tokens {
				var maxRows any = ""
				if token.MaxRows != 0 {
					maxRows = token.MaxRows
				}
				listing.add(token.Name, token.Roles, maxRows, token.Created.Local().Format(time.DateTime),
					expiry(&token))
			}
			return listing.print(cmd)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func expiry(token *storage.Token) string {
	switch {
	case token.Expires.IsZero():
		return "never"
	case token.Expired(time.Now()):
		return "expired"
	}
	return token.Expires.Local().Format(time.DateTime)
}

func newTokenRevokeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "Refuse a token from its next call on", Args: argsOfUse,
		ValidArgsFunction: positions(
			func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
				for _, token := range a.snapshot(cmd.Context()).Tokens {
					names = append(names, token.Name)
				}
				return names, noFiles
			}),
		RunE: a.withAdmin(func(cmd *cobra.Command, adm *admin.Admin, args []string) error {
			if err := adm.RevokeToken(cmd.Context(), args[0]); err != nil {
				return err
			}
			say(cmd, "Revoked %s.", args[0])
			return nil
		}),
	}
}
