//go:build !windows

package mssql

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	_ "github.com/microsoft/go-mssqldb/integratedauth/krb5" // the driver finds its providers by name
	"github.com/microsoft/go-mssqldb/msdsn"
)

// integrate signs in with the ticket that kinit left in a file, or with a user's entry in KRB5_KTNAME.
func integrate(settings *msdsn.Config) {
	if os.Getenv("KRB5_KTNAME") == "" {
		settings.User = ""
	}
	settings.Parameters["authenticator"] = "krb5"
	ticketFile := strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:")
	settings.Parameters["krb5-credcachefile"] = cmp.Or(ticketFile, fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
}
