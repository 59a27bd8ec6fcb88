package pii

import (
	"bytes"
	"strings"
)

// longestNumber is the most bytes that a number takes, with its separators.
const longestNumber = 30

// number reads a card, phone or national number. A run of digits alone counts only as a card, whose checksum
// and prefix few ids share.
func number(text []byte, at int) (Kind, int) {
	if continues(text, at-1, -1) {
		return "", 0
	}
	// A number may be followed by another, so each place where it could end is tried, the last first.
	limit := min(len(text), at+longestNumber)
	end := span(text[:limit], at+1, func(c byte) bool {
		return isDigit(c) || c == ' ' || c == '-' || c == '.' || c == '(' || c == ')'
	})
	for ; end-at >= 9; end-- {
		if isDigit(text[end-1]) && !continues(text, end, 1) {
			if kind := classify(text[at:end]); kind != "" {
				return kind, end
			}
		}
	}
	return "", 0
}

// continues reports whether the byte next to a number makes it part of something longer: a decimal, a time, a
// UUID, a code.
func continues(text []byte, at, direction int) bool {
	c, beyond := byteAt(text, at), byteAt(text, at+direction)
	return isWord(c) || c == '-' && isAlphanumeric(beyond) || (c == '.' || c == ':' || c == '/') && isDigit(beyond)
}

func classify(number []byte) Kind {
	var shapeBuffer, digitBuffer [longestNumber]byte
	shape, digits := shapeBuffer[:0], digitBuffer[:0]
	for _, c := range number {
		if isDigit(c) {
			digits = append(digits, c-'0')
			c = 'd'
		}
		shape = append(shape, c)
	}
	switch string(shape) {
	case "ddd-dd-dddd":
		return when(isSocialSecurity(string(number)), NationalID)
	case "ddd.ddd.ddd-dd":
		return when(isCPF(digits), NationalID)
	case "ddd-ddd-dddd", "ddd.ddd.dddd", "(ddd) ddd-dddd", "(ddd)ddd-dddd", "(ddd) ddd dddd", "d-ddd-ddd-dddd",
		"d (ddd) ddd-dddd":
		return when(digits[len(digits)-10] >= 2, Phone)
	case "ddd dddd dddd", "dddd ddd dddd", "ddddd dddddd", "dd dd dd dd dd", "dd.dd.dd.dd.dd", "(dd) dddd dddd",
		"(ddd) dddd dddd", "ddd-dddd-dddd":
		return when(digits[0] == 0 && digits[1] != 0, Phone) // with a trunk prefix
	case "dddd dddd dddd dddd", "dddd-dddd-dddd-dddd", "dddd dddddd ddddd", "dddd-dddddd-ddddd", "dddd dddddd dddd",
		"dddd dddd dddd dddd ddd":
		return when(isCard(digits), Card)
	}
	if number[0] == '+' {
		return when(isInternational(shape, digits), Phone)
	}
	return when(len(digits) == len(number) && isCard(digits), Card)
}

func when(holds bool, kind Kind) Kind {
	if holds {
		return kind
	}
	return ""
}

func isInternational(shape, digits []byte) bool {
	decimal := bytes.Count(shape, []byte(".")) == 1
	dated := bytes.Contains(shape, []byte("dddd-dd-dd")) && !bytes.Contains(shape, []byte("dddd-dd-ddd"))
	// Without separators, a short one is more likely an amount.
	enough := len(digits) >= 10 || len(digits) >= 8 && len(shape) > len(digits)+1
	return enough && len(digits) <= 15 && digits[0] != 0 && shape[1] == 'd' && !decimal && !dated &&
		!bytes.Contains(shape, []byte("  "))
}

func isSocialSecurity(number string) bool {
	return number[:3] != "000" && number[:3] != "666" && number[4:6] != "00" && number[7:] != "0000"
}

// isCPF checks both check digits of a Brazilian taxpayer's number.
func isCPF(digits []byte) bool {
	for length := 9; length <= 10; length++ {
		sum := 0
		for i, digit := range digits[:length] {
			sum += int(digit) * (length + 1 - i)
		}
		if sum*10%11%10 != int(digits[length]) {
			return false
		}
	}
	return true
}

func isCard(digits []byte) bool {
	if len(digits) < 14 {
		return false
	}
	prefix := int(digits[0])*100 + int(digits[1])*10 + int(digits[2])
	issued := false
	switch len(digits) {
	case 14:
		issued = 300 <= prefix && prefix <= 305 || prefix/10 == 36 || prefix/10 == 38
	case 15:
		issued = prefix/10 == 34 || prefix/10 == 37
	case 16:
		issued = prefix/100 == 4 || 510 <= prefix && prefix <= 559 || 222 <= prefix && prefix <= 272 ||
			prefix/10 == 35 || 600 <= prefix && prefix <= 659
	case 19:
		issued = prefix/10 == 62
	}
	return issued && luhn(digits)
}

func luhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = digit*2/10 + digit*2%10
		}
		sum += int(digit)
	}
	return sum%10 == 0
}

// ibanLengths lists each country with the length of its numbers.
const ibanLengths = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 " +
	"EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 " +
	"KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 " +
	"PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SE24 SI19 SK24 SM27 SV28 TN24 TR26 UA29 VA22 VG24 XK20"

func ibanEnd(text []byte, at int) int {
	if !isDigit(text[at+2]) || !isDigit(text[at+3]) {
		return 0
	}
	country := strings.Index(ibanLengths, string(text[at:at+2]))
	if country < 0 {
		return 0
	}
	length := int(ibanLengths[country+2]-'0')*10 + int(ibanLengths[country+3]-'0')
	remainder, end := 0, at+4
	for count := 4; count < length; count, end = count+1, end+1 {
		if count%4 == 0 && byteAt(text, end) == ' ' {
			end++
		}
		c := byteAt(text, end)
		if !isDigit(c) && !isUpper(c) {
			return 0
		}
		remainder = mod97(remainder, c)
	}
	for _, c := range text[at : at+4] {
		remainder = mod97(remainder, c)
	}
	if remainder != 1 || isWord(byteAt(text, end)) {
		return 0
	}
	return end
}

func mod97(remainder int, c byte) int {
	if isDigit(c) {
		return (remainder*10 + int(c-'0')) % 97
	}
	return (remainder*100 + int(c-'A') + 10) % 97
}

// insuranceNumberEnd reads a British National Insurance number, such as AB 12 34 56 C.
func insuranceNumberEnd(text []byte, at int) int {
	const unused = "DFIQUV"
	if strings.IndexByte(unused, text[at]) >= 0 || strings.IndexByte(unused+"O", text[at+1]) >= 0 ||
		continues(text, at-1, -1) {
		return 0
	}
	gap := 0
	if text[at+2] == ' ' {
		gap = 1
	}
	end := at + 2
	for range 3 {
		if gap == 1 && byteAt(text, end) != ' ' || !isDigit(byteAt(text, end+gap)) ||
			!isDigit(byteAt(text, end+gap+1)) {
			return 0
		}
		end += gap + 2
	}
	if suffix := byteAt(text, end+gap); suffix < 'A' || suffix > 'D' || gap == 1 && text[end] != ' ' ||
		continues(text, end+gap+1, 1) {
		return 0
	}
	return end + gap + 1
}
