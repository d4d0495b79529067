package importer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// passwordWords are the words for a password in the languages of some sites.
const passwordWords = `password|passwd|passphrase|passcode|passwort|kennwort|wachtwoord|motdepasse|contrase[nñ]a|senha|` +
	`lösenord|hasło|heslo|пароль|密码|密碼|パスワード|비밀번호`

var (
	// secretName matches within a name that has been squeezed.
	secretName = lazy.Regexp(passwordWords + `|secret|token|community|communities|credential|keytab|` +
		`authtok|webhook|(ipmi|bmc)kg$|` +
		`snmp(v[0-9]c?)?(ro|rw|read|write|auth|priv|string|comm)(only|string)?$|(root|admin|shadow|crypt|pass|pw)hash`)
	// secretWord matches one word of a name. Some are written onto another, as in rootpw.
	secretWord = lazy.Regexp(`(pw|pwd|pswd|passw|pass|psk|key|keys|creds?)[0-9]*$|^(pin|mdp|otp|auth|jwt|vault|vaulted)$`)
	// harmless matches what only looks like the name of a secret.
	harmless = lazy.Regexp(`bypass|compass|turnkey|secretar|token.?ring|pub(lic)?.?key|primary.?key`)

	loginName = lazy.Regexp(`(login|logon|account|user|username)$`)

	// secretText matches a password hash, a private key, a URL with a password,
	// and a remark such as "password is x".
	secretText = lazy.Regexp(`\$(1|2[abxy]|5|6|7|y|gy|argon2i?d?)\$\S+\$|PRIVATE KEY-|AGE-SECRET-KEY-|` +
		`[^\s:/@]+:[^\s@]+@[\w\[]|(?i:(` + passwordWords + `|\bpwd?\b)\W+\S)`)
	// secretArgument matches a password in the options of ipmitool, FreeIPMI, mysql, curl and ConMan, also if they
	// are a list with commas. It also matches HTTP's header for a login, and a URL that is signed.
	secretArgument = lazy.Regexp(`(^|[ ,])(-P[ ,]?\S|-u[ ,]?\S+([ ,]-p|:))|(^|,)U:[^,]*,P:\S|` +
		`\bBearer \S|\bBasic [A-Za-z0-9+/]+=|[?&](sig|signature|X-Amz-Signature)=|//hooks\.slack\.com/`)
	// secretToken matches the words that announce themselves: the hashes of LDAP and GRUB, a JSON web
	// token, the tokens of common services, and a key of age.
	secretToken = lazy.Regexp(`^(\{(S?SHA[0-9]*|S?MD5|CRYPT)\}|grub\.pbkdf2\.|eyJ[\w-]+\.[\w-]+\.|` +
		`gh[opsu]_\w{20}|github_pat_|glpat-|xox[abp]-|hvs\.\w{20}|AGE-SECRET-KEY-)`)
	// encodedKey matches 32 bytes or more in base64, as a key for munge is kept.
	encodedKey = lazy.Regexp(`^[A-Za-z0-9+/\n]{43,}={1,2}\n?$`)
	// assignment captures the name in name=value, name: value and "name": "value".
	assignment = lazy.Regexp(`([\pL\pN_.-]+)["']?\s*[:=]\s*\S`)
)

// isSecretName reports whether a header or an attribute's name announces a secret.
// It errs towards yes: what is left out is named, but what is printed cannot be taken back.
func isSecretName(name string) bool {
	squeezed := harmless().ReplaceAllString(squeeze(name), " ")
	if secretName().MatchString(squeezed) {
		return true
	}
	spaced := harmless().ReplaceAllString(splitCamelCase(name), " ")
	return slices.ContainsFunc(wordsOf(spaced), secretWord().MatchString)
}

// splitCamelCase makes "root pw" of rootPw.
func splitCamelCase(name string) string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return spaced.String()
}

// isLoginPair reports whether the value is a user and a password, as admin/x is under BMC login.
func isLoginPair(name, value string) bool {
	return strings.IndexAny(value, "/:") > 0 && loginName().MatchString(squeeze(name))
}

// HoldsSecret reports whether a value visibly holds a secret, whatever its column is called.
func HoldsSecret(value string) bool {
	if secretToken().MatchString(value) {
		return true
	}
	// Most values are one plain word or an address, and the other patterns are slow.
	isPlainWord := !strings.ContainsAny(value, " $@=:：") && !strings.Contains(value, "-P,")
	isHexAddress := strings.Trim(value, "0123456789abcdefABCDEF:") == ""
	if isPlainWord || isHexAddress {
		return false
	}
	if secretText().MatchString(value) || secretArgument().MatchString(value) || encodedKey().MatchString(value) {
		return true
	}
	for _, match := range assignment().FindAllStringSubmatch(value, -1) {
		if isSecretName(match[1]) {
			return true
		}
	}
	return false
}
