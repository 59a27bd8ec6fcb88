package storage

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// StdioIdentity is who the audit names for a client that needs no token. No token may have this name.
const StdioIdentity = "stdio"

const tokenPrefix = "dmcp_"

// NewToken makes a bearer token, and the hash that is stored in its place.
func NewToken() (secret, hash string) {
	secret = tokenPrefix + strings.ToLower(rand.Text()+rand.Text())
	return secret, HashToken(secret)
}

// HashToken returns what Token.SHA256 holds for a secret.
func HashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// LooksLikeToken reports whether text may be a token that was typed in the wrong place.
func LooksLikeToken(text string) bool { return strings.HasPrefix(text, tokenPrefix) && len(text) > 48 }

// ValidToken returns the unexpired token with that hash, or nil. Only hashes are compared, so the time that it takes
// tells nothing of a secret.
func (s *Snapshot) ValidToken(hash string) *Token {
	i := slices.IndexFunc(s.Tokens, func(t Token) bool { return t.SHA256 == hash })
	if i < 0 || s.Tokens[i].Expired(time.Now()) {
		return nil
	}
	return &s.Tokens[i]
}
