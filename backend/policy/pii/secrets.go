package pii

import "bytes"

// prefixed is a secret that announces itself.
type prefixed struct {
	prefix string
	least  int // bytes after the prefix
	kind   Kind
}

var prefixes = [...]prefixed{
	{"sk_live_", 16, Token}, {"sk_test_", 16, Token}, {"rk_live_", 16, Token}, {"whsec_", 24, Token},
	{"sk-", 32, Token},
	{"ghp_", 30, Token}, {"gho_", 30, Token}, {"ghu_", 30, Token}, {"ghs_", 30, Token}, {"ghr_", 30, Token},
	{"github_pat_", 30, Token}, {"glpat-", 20, Token}, {"npm_", 36, Token},
	{"xoxb-", 20, Token}, {"xoxp-", 20, Token}, {"AKIA", 16, Token}, {"ASIA", 16, Token}, {"AIza", 35, Token},
	{"eyJ", 40, Token}, {"Bearer ", 20, Token},
	{"pbkdf2_sha", 40, PasswordHash}, {"pbkdf2:sha", 40, PasswordHash}, {"scrypt:", 40, PasswordHash},
	{"SCRAM-SHA-256$", 40, PasswordHash},
}

func secret(text []byte, at int) (Kind, int) {
	rest := text[at:]
	if len(rest) < 20 {
		return "", 0
	}
	for i := range prefixes {
		p := &prefixes[i]
		if p.prefix[0] != rest[0] || p.prefix[1] != rest[1] || !bytes.HasPrefix(rest, []byte(p.prefix)) {
			continue
		}
		alphabet := isTokenByte
		if p.kind == PasswordHash {
			alphabet = isHashByte
		}
		body := rest[len(p.prefix):]
		// Words joined by hyphens have no digit, and a random string nearly always has one or mixes its case.
		sample := body[:span(body[:min(len(body), 2*p.least)], 0, alphabet)]
		if len(sample) >= p.least && looksRandom(sample) {
			return p.kind, at + len(p.prefix) + len(bytes.TrimRight(body[:span(body, 0, alphabet)], ".,:"))
		}
	}
	return "", 0
}

func looksRandom(text []byte) bool {
	var digit, upper, lower, joints int
	for _, c := range text {
		switch {
		case isDigit(c):
			digit++
		case isUpper(c):
			upper++
		case isLetter(c):
			lower++
		default:
			joints++
		}
	}
	return (digit > 0 || upper > 0 && lower > 0) && joints <= len(text)/8+1
}

func isTokenByte(c byte) bool { return isWord(c) || c == '-' || c == '.' }

func isHashByte(c byte) bool {
	return isTokenByte(c) || c == '$' || c == '/' || c == '+' || c == '=' || c == ',' || c == ':'
}

var cryptSchemes = [...]string{
	"$2a$", "$2b$", "$2y$", "$1$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$scrypt$", "$pbkdf2", "$P$", "$H$",
}

// cryptEnd reads a hash in the modular crypt format.
func cryptEnd(text []byte, at int) int {
	const least = 30
	for _, scheme := range cryptSchemes {
		if bytes.HasPrefix(text[at:], []byte(scheme)) {
			if end := span(text, at, isHashByte); end-at >= least {
				return at + len(bytes.TrimRight(text[at:end], ",:"))
			}
		}
	}
	return 0
}

// privateKeyEnd reads a PEM private key. One that was cut short goes on to the end of the text.
func privateKeyEnd(text []byte, at int) int {
	const longestHeader = 48
	closing := []byte("PRIVATE KEY-----")
	if !bytes.HasPrefix(text[at:], []byte("-----BEGIN ")) {
		return 0
	}
	header := bytes.Index(text[at:min(len(text), at+longestHeader)], closing)
	if header < 0 {
		return 0
	}
	body := at + header + len(closing)
	if footer := bytes.Index(text[body:], closing); footer >= 0 {
		return body + footer + len(closing)
	}
	return len(text)
}
