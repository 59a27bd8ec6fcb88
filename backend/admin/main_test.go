package admin_test

import (
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/connect"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
	"drawbridge/backend/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

// withShop opens new stores in which the URL is the connection shop.
func withShop(t testing.TB, url, password string) *admin.Admin {
	t.Helper()
	a, err := admin.Open(storage.In(t.TempDir()), admin.Options{Client: "test"})
	succeed(t, err)
	t.Cleanup(func() { _ = a.Close() })
	c, _, err := connect.ParseURL(url)
	succeed(t, err)
	c.Name = "shop"
	if password != "" {
		t.Setenv("SHOP_PASSWORD", password)
		c.Auth.Env = "SHOP_PASSWORD"
	}
	_, err = a.AddConnection(t.Context(), c, admin.Passwords{})
	succeed(t, err)
	return a
}
