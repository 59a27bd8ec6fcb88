package pii

import (
	"bytes"
	"strings"
	"testing"
)

func TestScrubReplaces(t *testing.T) {
	random := "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	for text, want := range map[string]string{
		"ada@example.com": "<EMAIL_ADDRESS>",
		"Write to a.b+c@mail.example.co.uk, or o'neil@example.org.": "Write to <EMAIL_ADDRESS>, or <EMAIL_ADDRESS>.",

		"“zoë@exämple.org” 連絡はémile@example.jpまで": "“<EMAIL_ADDRESS>” 連絡は<EMAIL_ADDRESS>まで",
		"'ada@example.com' (bo@example.com)":      "'<EMAIL_ADDRESS>' (<EMAIL_ADDRESS>)",

		"call +44 20 7946 0958 or (202) 555-0143.":     "call <PHONE_NUMBER> or <PHONE_NUMBER>.",
		"tel:+12025550143; 202-555-0143 020 7946 0958": "tel:<PHONE_NUMBER>; <PHONE_NUMBER> <PHONE_NUMBER>",
		"+1 (202) 555-0143 (202-555-0144)":             "<PHONE_NUMBER> (<PHONE_NUMBER>)",

		"card 4111 1111 1111 1111 12/29":                          "card <CARD_NUMBER> 12/29",
		"4111111111111111,378282246310005,5555-5555-5555-4444":    "<CARD_NUMBER>,<CARD_NUMBER>,<CARD_NUMBER>",
		"GB82 WEST 1234 5698 7654 32 EUR, DE89370400440532013000": "<IBAN> EUR, <IBAN>",

		"SSN 078-05-1120, NI AB 12 34 56 C, AB123456C": "SSN <NATIONAL_ID>, NI <NATIONAL_ID>, <NATIONAL_ID>",

		"CPF 111.444.777-35":                                                       "CPF <NATIONAL_ID>",
		"hash=$2b$12$" + random + "./xyz end":                                      "hash=<PASSWORD_HASH> end",
		"$argon2id$v=19$m=65536,t=3,p=4$" + random:                                 "<PASSWORD_HASH>",
		"pbkdf2_sha256$600000$salt$" + random + "=":                                "<PASSWORD_HASH>",
		"key ghp_" + random + ".":                                                  "key <TOKEN>.",
		"Authorization: Bearer " + random:                                          "Authorization: <TOKEN>",
		"eyJ" + random + "." + random + "." + random:                               "<TOKEN>",
		"a\n-----BEGIN RSA PRIVATE KEY-----\nxx\n-----END RSA PRIVATE KEY-----\nb": "a\n<TOKEN>\nb",
	} {
		if got := string(Scrub([]byte(text))); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestScrubLeavesAlone(t *testing.T) {
	for _, text := range []string{
		"", "plain words", "2024-03-10", "2024-03-10 02:30:00.123456+02", "10.03.2024", "03/10/2024 12:30",
		"2024-03-10T02:30:00+0200",
		"0.4111111111111111", "4111111111111111.25", "+1234567.891", "-123456789012.50", "1 234 567 890", "+12345678",
		"1,234,567.89",
		"4111111111111112", "1710037800000", "1710037800000000", "9007199254740993", "2025550143", "ORD-202-555-0143",
		"978-3-16-148410-0",
		"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "41111111-1111-1111-4111-111111111111", "192.168.100.200", "v1.22.333",
		"left-pad@1.3.0",
		"@handle", "a@b", "DE89370400440532013001", "000-12-3456", "111.444.777-36", "$1,000,000.00 and $5$",
		"x4111111111111111",
		"d41d8cd98f00b204e9800998ecf8427e", "sk-learn-is-a-library-for-machine-learning-in-python",
		"Bearer of bad news and other things",
		"ASIA_PACIFIC_REGIONAL_OFFICE", "-----BEGIN CERTIFICATE-----", "+0100 2024-03-10", "10 20 30 40 50",
	} {
		bytes := []byte(text)
		if got := Scrub(bytes); string(got) != text || text != "" && &got[0] != &bytes[0] {
			t.Errorf("%q became %q, or was copied", text, got)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		table, column, sample string
		want                  Evidence
	}{
		{"t", "BillingEmail", "", Evidence{Email, true, 0}},
		{"t", "login", "a@example.com|b@example.com|root", Evidence{Email, false, 2}},
		{"t", "phone2", "+44 20 7946 0958|x|y", Evidence{Phone, true, 1}},
		{"t", "encrypted_password", "", Evidence{PasswordHash, true, 0}},
		{"t", "API_KEY", "", Evidence{Token, true, 0}},
		{"Customers", "Name", "", Evidence{PersonName, true, 0}},
		{"t", "last_name", "", Evidence{PersonName, true, 0}},
		{"products", "name", "", Evidence{}},
		{"t", "email_verified", "", Evidence{}},
		{"t", "is_mobile", "", Evidence{}},
		{"t", "hotel", "", Evidence{}},
		{"t", "note", "a@example.com|x|y", Evidence{}},
	} {
		sample := bytes.FieldsFunc([]byte(c.sample), func(r rune) bool { return r == '|' })
		got, found := Judge(Column{c.table, c.column, sample})
		if found != (c.want.Kind != "") || found && got != c.want {
			t.Errorf("%s.%s: got %+v, want %+v", c.table, c.column, got, c.want)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add("a@b.co +44 20 7946 0958 GB82 WEST 1234 5698 7654 32 AB 12 34 56 C $2b$ é")
	f.Fuzz(func(t *testing.T, text string) {
		got := string(Scrub([]byte(text)))
		if got != text && !strings.Contains(got, "<") ||
			strings.ToValidUTF8(text, "") == text && strings.ToValidUTF8(got, "") != got {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkScrub(b *testing.B) {
	for name, piece := range map[string]string{
		"prose": "Shipped on 2024-03-10, and paid in full. ", "digits": "1 ", "dots": "a.", "ats": "a@",
		"prefixes": "sk-",
	} {
		b.Run(name, func(b *testing.B) {
			text := bytes.Repeat([]byte(piece), 1<<20/len(piece))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Scrub(text)
			}
		})
	}
}
