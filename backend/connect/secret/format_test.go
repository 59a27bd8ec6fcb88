package secret

import (
	"fmt"
	"os"
	"testing"
)

// A new format adds a folder to testdata, and the old ones stay as they are.
func TestEveryFormatIsRead(t *testing.T) {
	t.Setenv(VaultVariable, "fixture ü")
	for format := 1; format <= vaultFormat; format++ {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(fmt.Sprint("testdata/format", format))); err != nil {
			t.Fatal(err)
		}
		keeper := New(dir, nil)
		for name, want := range map[string]string{
			PasswordName("abc"): "p@ss \"пароль\"\n", SSHName("abc"): "\xff\x00\xfe",
		} {
			if got, err := keeper.Get(t.Context(), InVault, name); got != want || err != nil {
				t.Errorf("format %d: %s is %q, %v", format, name, got, err)
			}
		}
		for connection, want := range map[string]string{
			"in-vault": "34a8a43e41b094bfcce50d079970d9f087561ca13782a470d5c13296d12b9068",
			"in-file":  "7607f773d8c01c02b56143e913f352ff036135ec85865c0ca01866edc291f5fa",
		} {
			if got, err := keeper.MaskKey(t.Context(), connection); got != want || err != nil {
				t.Errorf("format %d: the mask key %s is %q, %v", format, connection, got, err)
			}
		}
	}
}
