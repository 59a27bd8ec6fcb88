//go:build !windows

package mssql

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/backend/engine"
)

func TestIntegratedSignInWithoutATicketSaysSo(t *testing.T) {
	db, dir := *newServer(t, "").Database, t.TempDir()
	succeed(t, os.WriteFile(filepath.Join(dir, "krb5.conf"), []byte("[libdefaults]\ndefault_realm = TEST.INVALID\n"),
		0o600))
	t.Setenv("KRB5_CONFIG", filepath.Join(dir, "krb5.conf"))
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(dir, "no ticket"))
	db.Config.Integrated = true
	_, err := connect(t, &db).query(engine.Query{SQL: "SELECT 1"})
	if got := fmt.Sprint(err, errors.Unwrap(err)); !strings.Contains(got, "integrated sign-in") ||
		!strings.Contains(got, "credcachefile") {
		t.Errorf("got %s", got)
	}
}
