package admin

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Tokens lists the tokens by name, expired ones included. The caller must not change them.
func (a *Admin) Tokens(ctx context.Context) ([]storage.Token, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Tokens, nil
}

// AddToken makes a token with the name, roles, row cap and expiry that are given. What it returns is the only copy.
func (a *Admin) AddToken(ctx context.Context, token storage.Token) (secret string, err error) {
	if err := cmp.Or(checkTokenName(token.Name), CheckRoles(token.Roles)); err != nil {
		return "", err
	}
	switch {
	case token.Name == storage.StdioIdentity:
		return "", fault.New(fault.Invalid,
			"a token cannot be named %q: the audit keeps that name for clients that need no token", token.Name).
			WithID("token.reservedName")
	case token.MaxRows < 0 || token.MaxRows > greatestLimits.MaxRows:
		return "", fault.New(fault.Invalid, "max-rows must be from 1 to %d, or 0 for the connection's own limit",
			greatestLimits.MaxRows).
			WithID("token.maxRows")
	case token.Expired(time.Now()):
		return "", fault.New(fault.Invalid, "the token would have expired already").WithID("token.expired")
	}
	secret, token.SHA256 = storage.NewToken()
	err = a.change(ctx, "token add", func(edit *change) error {
		edit.note("", "%s", describeToken(&token))
		return edit.AddToken(&token)
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RevokeToken refuses the token's next call in every process, and soon stops what it still has running.
func (a *Admin) RevokeToken(ctx context.Context, name string) error {
	if err := checkTokenName(name); err != nil {
		return err
	}
	return a.change(ctx, "token revoke", func(edit *change) error {
		edit.note("", "%s", name)
		return edit.RemoveToken(name)
	})
}

// checkTokenName keeps a token that was typed in place of its name out of errors and records.
func checkTokenName(name string) error {
	if storage.LooksLikeToken(name) {
		return fault.New(fault.Invalid, "that is a token, and not its name").
			WithHint("`drawbridge token list` shows the names.").
			WithID("token.notName")
	}
	return checkName("token", name)
}

// CheckRoles refuses a name that no role can have.
func CheckRoles(roles policy.Roles) error {
	for _, role := range roles {
		if err := checkName("role", role); err != nil {
			return err
		}
	}
	return nil
}

func describeToken(token *storage.Token) string {
	text := token.Name
	if len(token.Roles) > 0 {
		text += ", role " + token.Roles.String()
	}
	if token.MaxRows != 0 {
		text += fmt.Sprintf(", at most %d rows", token.MaxRows)
	}
	if !token.Expires.IsZero() {
		text += ", until " + token.Expires.UTC().Format(time.RFC3339)
	}
	return text
}
