package secret

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

var awkwardPasswords = []string{`p@ss:w/rd #1 "'\%`, " пароль 🔑\n\t", "\xff\x00\xfe"}

func wantSecret(t *testing.T, keeper *Keeper, where, name, want string) {
	t.Helper()
	if got, err := keeper.Get(t.Context(), where, name); got != want || err != nil {
		t.Errorf("Get(%s) = %q, %v; want %q", name, got, err, want)
	}
}

func wantUnavailable(t *testing.T, err error, words string) {
	t.Helper()
	if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), words) || fault.From(err).Hint.IsZero() {
		t.Errorf("got %v, want unavailable with %q and a hint", err, words)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("%s has mode %v", path, info.Mode())
	}
	return string(content)
}

// sameMaskKeyForAll has keepers that share nothing but the folder race to make a key.
func sameMaskKeyForAll(t *testing.T, dir string) string {
	t.Helper()
	keys := make([]string, 4)
	var racing sync.WaitGroup
	for i := range keys {
		racing.Go(func() {
			var err error
			if keys[i], err = New(dir, nil).MaskKey(t.Context(), "id"); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	if len(slices.Compact(keys)) != 1 || len(keys[0]) != 64 {
		t.Fatalf("keys differ or are short: %q", keys)
	}
	return keys[0]
}

func TestVaultKeepsEveryWritersSecret(t *testing.T) {
	withoutKeyring(t, "master")
	dir := t.TempDir()
	var writing sync.WaitGroup
	for i, password := range awkwardPasswords {
		writing.Go(func() {
			if where, err := New(dir, nil).Put(t.Context(), fmt.Sprint(i), password); where != InVault || err != nil {
				t.Errorf("Put = %q, %v", where, err)
			}
		})
	}
	writing.Wait()
	reader := New(dir, nil)
	for i, password := range awkwardPasswords {
		wantSecret(t, reader, InVault, fmt.Sprint(i), password)
	}
	if err := reader.Delete(t.Context(), InVault, "0"); err != nil {
		t.Fatal(err)
	}
	_, err := reader.Get(t.Context(), InVault, "0")
	wantUnavailable(t, err, "no longer in the vault")
	wantSecret(t, reader, InVault, "1", awkwardPasswords[1])
}

func TestVaultNeedsItsMasterPassword(t *testing.T) {
	withoutKeyring(t, "")
	dir := t.TempDir()
	_, err := New(dir, nil).Put(t.Context(), "a", "value")
	wantUnavailable(t, err, "no vault")
	if !errors.Is(err, ErrVaultLocked) {
		t.Error("the window cannot tell that it should ask for a master password")
	}
	prompts := 0
	keeper := New(dir, func() (string, error) { prompts++; return "first", nil })
	if _, err := keeper.Put(t.Context(), "a", "value"); err != nil {
		t.Fatal(err)
	}
	wantSecret(t, keeper, InVault, "a", "value")
	if prompts != 1 {
		t.Errorf("asked %d times", prompts)
	}
	other := New(dir, nil)
	_, err = other.Get(t.Context(), InVault, "a")
	wantUnavailable(t, err, "locked")
	wantUnavailable(t, other.UnlockVault(t.Context(), "wrong"), "does not open")
	wantUnavailable(t, other.ChangeVaultPassword(t.Context(), "wrong", "second"), "does not open")

	if err := other.ChangeVaultPassword(t.Context(), "first", "second"); err != nil {
		t.Fatal(err)
	}
	wantSecret(t, other, InVault, "a", "value")
	_, err = keeper.Get(t.Context(), InVault, "a")
	wantUnavailable(t, err, "does not open")
	other.LockVault()
	if other.Vault() != (VaultState{Path: filepath.Join(dir, "vault.json"), Exists: true}) {
		t.Errorf("after locking: %+v", other.Vault())
	}
}

func TestUnreadableVaultIsNeverOverwritten(t *testing.T) {
	withoutKeyring(t, "master")
	for content, words := range map[string]string{
		"": "damaged", `{"format":1,"nonce":"AA=="}`: "damaged", `{"format":2}`: "newer",
	} {
		keeper := New(t.TempDir(), nil)
		if err := os.WriteFile(keeper.vault.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := keeper.Put(t.Context(), "a", "value")
		wantUnavailable(t, err, words)
		if readFile(t, keeper.vault.path) != content {
			t.Errorf("%q was overwritten", content)
		}
	}
}

func TestMaskKeyStaysInItsFileOnceAVaultAppears(t *testing.T) {
	withoutKeyring(t, "")
	dir := t.TempDir()
	key := sameMaskKeyForAll(t, dir)
	keeper := New(dir, nil)
	if !strings.Contains(readFile(t, keeper.maskPath("id")), key) {
		t.Error("the key is not in its file")
	}
	if err := keeper.UnlockVault(t.Context(), "master"); err != nil {
		t.Fatal(err)
	}
	if again, _ := keeper.MaskKey(t.Context(), "id"); again != key {
		t.Error("the key changed")
	}

	second, err := keeper.MaskKey(t.Context(), "second")
	if err != nil || second == key || strings.Contains(readFile(t, keeper.maskPath("second")), second) {
		t.Errorf("the second key is not a new one in the vault: %v", err)
	}
	_, err = New(dir, nil).MaskKey(t.Context(), "second")
	wantUnavailable(t, err, "locked")

	err = errors.Join(keeper.DeleteMaskKey(t.Context(), "id"), keeper.DeleteMaskKey(t.Context(), "second"),
		keeper.DeleteMaskKey(t.Context(), "none"))
	if left, _ := os.ReadDir(filepath.Join(dir, "mask-keys")); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestPasswordSources(t *testing.T) {
	t.Setenv("SHOP_PASSWORD", "from variable")
	t.Setenv(VaultVariable, "master")
	for _, c := range []struct {
		auth          storage.Auth
		want, failure string
	}{
		{auth: storage.Auth{}},
		{auth: storage.Auth{Env: "SHOP_PASSWORD"}, want: "from variable"},
		{auth: storage.Auth{Env: "NO_SUCH_PASSWORD"}, failure: "NO_SUCH_PASSWORD"},
		{auth: storage.Auth{Command: `printf ' a b \r\nuser: app\n'`}, want: " a b "},
		{auth: storage.Auth{Command: `echo "[$DMCP_VAULT_PASSWORD]"`}, want: "[]"},
		{auth: storage.Auth{Command: `echo token; sleep 2 &`}, want: "token"},
		{auth: storage.Auth{Command: `echo hunter2; echo hunter2 >&2; exit 3`},
			failure: "the password command failed: exit status 3"},
		{auth: storage.Auth{Command: `true`}, failure: "no password"},
		{auth: storage.Auth{Command: `yes`}, failure: "more than"},
	} {
		got, err := New(t.TempDir(), nil).Password(t.Context(), c.auth, "a")
		if c.failure != "" {
			wantUnavailable(t, err, c.failure)
		} else if got != c.want || err != nil {
			t.Errorf("%+v gave %q, %v", c.auth, got, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := runPasswordCommand(ctx, "sleep 600")
	wantUnavailable(t, err, "in time")
}
