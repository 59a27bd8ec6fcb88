package secret

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/chacha20poly1305"

	"drawbridge/backend/fault"
)

// vaultFormat 1 is Argon2id with RFC 9106's second recommended settings, and XChaCha20-Poly1305.
const vaultFormat = 1

type vaultFile struct {
	Format int    `json:"format"`
	Salt   []byte `json:"salt"`
	Nonce  []byte `json:"nonce"`
	Sealed []byte `json:"sealed"`
}

// vaultEntries holds bytes, as JSON would alter a string that is not UTF-8.
type vaultEntries map[string][]byte

type vaultKey struct {
	salt   []byte
	cipher cipher.AEAD
}

func newVaultKey(master string) *vaultKey { return stretch(master, randomBytes(16)) }

func stretch(master string, salt []byte) *vaultKey {
	key := argon2.IDKey([]byte(master), salt, 3, 64<<10, 4, chacha20poly1305.KeySize)
	aead, _ := chacha20poly1305.NewX(key) // fails only for a key of another size
	return &vaultKey{salt: salt, cipher: aead}
}

func (k *vaultKey) seal(entries vaultEntries) []byte {
	if entries == nil {
		entries = vaultEntries{}
	}
	plain, _ := json.Marshal(entries)
	nonce := randomBytes(chacha20poly1305.NonceSizeX)
	content, _ := json.Marshal(vaultFile{
		Format: vaultFormat, Salt: k.salt, Nonce: nonce, Sealed: k.cipher.Seal(nil, nonce, plain, nil),
	})
	return content
}

func (f *vaultFile) open(key *vaultKey) (vaultEntries, error) {
	plain, err := key.cipher.Open(nil, f.Nonce, f.Sealed, nil)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "the master password does not open the vault").
			WithHint("Check the password, and DMCP_VAULT_PASSWORD if it is set.")
	}
	var entries vaultEntries
	if json.Unmarshal(plain, &entries) != nil {
		return nil, vaultDamaged()
	}
	return entries, nil
}

func readVault(path string) (*vaultFile, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Unavailable, "there is no vault").
			WithHint("Run `drawbridge vault create`.").WithCause(err)
	}
	if err != nil {
		return nil, fileFault(err)
	}
	var file vaultFile
	err = json.Unmarshal(content, &file)
	switch {
	case file.Format > vaultFormat:
		return nil, fault.New(fault.Unavailable, "the vault was written by a newer Drawbridge").
			WithHint("Upgrade this one.")
	case err != nil || len(file.Nonce) != chacha20poly1305.NonceSizeX:
		return nil, vaultDamaged()
	}
	return &file, nil
}

func vaultDamaged() error {
	return fault.New(fault.Unavailable, "the vault's file is damaged").
		WithHint("Restore vault.json in the data folder from a backup, or move it away and set each password again.")
}

func randomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random) // never fails
	return random
}
