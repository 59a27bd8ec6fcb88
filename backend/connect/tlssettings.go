package connect

import (
	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// tlsSettings is what a URL says of TLS, in any driver's words. Their order does not matter.
type tlsSettings struct {
	named       string // a mode, which outweighs every switch, as it does in the drivers
	switches    map[settingKind]bool
	systemRoots bool
}

func modeNamed(word string) string {
	switch engine.PlainName(word) {
	case "verifyfull", "verifyidentity", "true", "1", "on", "yes", "", `{"rejectunauthorized":true}`:
		return VerifyFull
	case "verifyca":
		return VerifyCA
	case "require", "required", "skipverify", "noverify", "trust", `{"rejectunauthorized":false}`:
		return Require
	case "prefer", "preferred", "allow":
		return Prefer
	case "disable", "disabled", "none", "false", "0", "off", "no":
		return Disable
	}
	return ""
}

func (w *tlsSettings) set(name, value string) error {
	setting, word := kindOf(name), engine.PlainName(value)
	on, notSwitch := truth(name, value)
	switch {
	case setting == encryptSetting && word == "strict": // which TrustServerCertificate does not weaken
		w.named = VerifyFull
	case setting == tlsModeSetting, setting == encryptSetting && word == "disable",
		(setting == useTLSSetting || setting == requireTLSSetting) && (notSwitch != nil || modeNamed(word) == ""):
		w.named = modeNamed(word)
		if w.named == "" {
			return fault.New(fault.Invalid, "the value of %s is not a TLS mode", name).
				WithHint("Choose verify-full, verify-ca, require, prefer or disable.")
		}
	case notSwitch != nil:
		return notSwitch
	case w.switches == nil:
		w.switches = map[settingKind]bool{setting: on}
	default:
		w.switches[setting] = on
	}
	return nil
}

// mode is empty when nothing was said. A bare "true" verifies, as anything weaker must be asked for.
func (w *tlsSettings) mode() string {
	on := func(setting settingKind) bool { return w.switches[setting] }
	off := func(setting settingKind) bool {
		value, given := w.switches[setting]
		return given && !value
	}
	switch {
	case w.named != "":
		return w.named
	case off(useTLSSetting):
		return Disable
	case off(encryptSetting):
		return Prefer // SQL Server still protects the sign-in, and may insist on the rest
	case on(verifyNameSetting):
		return VerifyFull
	case on(verifySetting) && off(verifyNameSetting):
		return VerifyCA
	case on(trustSetting), off(verifySetting), off(verifyNameSetting):
		return Require
	case on(useTLSSetting), on(requireTLSSetting), on(encryptSetting), on(verifySetting), w.systemRoots:
		return VerifyFull
	case off(requireTLSSetting):
		return Prefer
	}
	return ""
}
