package route

import (
	"strconv"
	"strings"
	"unicode"
)

// bannerLength is how many characters of a banner an error keeps. It keeps the last
// ones, because PAM's reason comes after the notice that sshd shows to everyone.
const bannerLength = 240

// WithBanner adds what the server showed during a login to that login's error.
func WithBanner(err error, banner string) error {
	text := []rune(strings.Join(strings.Fields(banner), " "))
	if len(text) == 0 {
		return err
	}
	var shown strings.Builder
	if len(text) > bannerLength {
		text = text[len(text)-bannerLength:]
		shown.WriteString("...")
	}
	for _, r := range text {
		if unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return &bannerError{cause: err, banner: shown.String()}
}

type bannerError struct {
	cause  error
	banner string // one line, with no control characters
}

func (e *bannerError) Error() string { return e.cause.Error() + "; the server said: " + e.banner }

func (e *bannerError) Unwrap() error { return e.cause }

// Redacted leaves out what the host printed, for logs.
func (e *bannerError) Redacted() string { return e.cause.Error() }
