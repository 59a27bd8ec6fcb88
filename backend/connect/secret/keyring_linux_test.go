package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/testkit/testdb"
)

func withKeyring(t *testing.T) *testdb.Keyring {
	keyring := testdb.StartKeyring(t)
	t.Setenv(busVariable, keyring.Address)
	t.Setenv(VaultVariable, "")
	return keyring
}

// withoutKeyring names a bus that is not there, so that the developer's own is never found.
func withoutKeyring(t *testing.T, master string) {
	t.Setenv(busVariable, "unix:path="+filepath.Join(t.TempDir(), "none"))
	t.Setenv(VaultVariable, master)
}

func TestKeyringHoldsAnyPassword(t *testing.T) {
	keyring, dir := withKeyring(t), t.TempDir()
	for _, password := range awkwardPasswords {
		if where, err := New(dir, nil).Put(t.Context(), "a", password); where != InKeyring || err != nil {
			t.Fatalf("Put = %q, %v", where, err)
		}
		wantSecret(t, New(dir, nil), InKeyring, "a", password)
	}
	if items := keyring.Items(t); items != 1 {
		t.Errorf("the keyring holds %d items: a probe or an old value was left", items)
	}
	for range 2 {
		if err := New(dir, nil).Delete(t.Context(), InKeyring, "a"); err != nil {
			t.Fatal(err)
		}
	}
	_, err := New(dir, nil).Get(t.Context(), InKeyring, "a")
	wantUnavailable(t, err, "no longer in the keyring")
}

func TestKeyringIsFoundWithAStrippedEnvironment(t *testing.T) {
	withKeyring(t)
	dir := t.TempDir()
	if _, err := New(dir, nil).Put(t.Context(), "a", "value"); err != nil {
		t.Fatal(err)
	}
	t.Setenv(busVariable, "")
	wantSecret(t, New(dir, nil), InKeyring, "a", "value")
}

func TestOnlyASocketCanBeTheBus(t *testing.T) {
	socket := socketOf(withKeyring(t).Address + ",guid=0123")
	file := filepath.Join(t.TempDir(), "bus")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := firstOwnSocket("", file, file+"-missing", socket); got != socket || socket == "" {
		t.Errorf("chose %q, want %q", got, socket)
	}
}

func TestLockedKeyringIsUnavailableAndKeepsTheMaskKey(t *testing.T) {
	keyring, dir := withKeyring(t), t.TempDir()
	key := sameMaskKeyForAll(t, dir)
	record := readFile(t, New(dir, nil).maskPath("id"))
	if strings.Contains(record, key) || keyring.Items(t) != 1 {
		t.Fatalf("the key is not in the keyring alone: %s", record)
	}
	keyring.Lock(t)

	_, err := New(dir, nil).MaskKey(t.Context(), "id")
	wantUnavailable(t, err, "keyring")
	if after := readFile(t, New(dir, nil).maskPath("id")); after != record {
		t.Errorf("the record changed to %s", after)
	}
	t.Setenv(VaultVariable, "master")
	if where, err := New(dir, nil).Put(t.Context(), "a", "value"); where != InVault || err != nil {
		t.Errorf("Put = %q, %v; want the vault", where, err)
	}
}

func TestSilentKeyringDoesNotHang(t *testing.T) {
	keyring, keeper := withKeyring(t), New(t.TempDir(), nil)
	if _, err := keeper.Put(t.Context(), "a", "value"); err != nil {
		t.Fatal(err)
	}
	thaw := keyring.Freeze(t)
	keeper.keyring.timeout = 50 * time.Millisecond
	for range 2 {
		_, err := keeper.Get(t.Context(), InKeyring, "a")
		wantUnavailable(t, err, "did not answer")
	}
	thaw()
	keeper.keyring.timeout = keyringTimeout
	wantSecret(t, keeper, InKeyring, "a", "value")
}

func TestMaskKeyThatLeftTheKeyringIsNotMadeAgain(t *testing.T) {
	withKeyring(t)
	dir := t.TempDir()
	sameMaskKeyForAll(t, dir)
	if err := New(dir, nil).Delete(t.Context(), InKeyring, maskName("id")); err != nil {
		t.Fatal(err)
	}
	_, err := New(dir, nil).MaskKey(t.Context(), "id")
	wantUnavailable(t, err, "is lost")
}
