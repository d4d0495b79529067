// Package secrets keeps passwords and keys from being printed by accident, and
// decrypts them in memory. A [Value] holds one, a [Keyring] opens age files, [Sops]
// opens Secret documents, and a [Cache] sees to it that each is fetched once. A
// [Delivery] puts them into files on nodes.
package secrets

import (
	"fmt"
	"io"
	"log/slog"
)

const hidden = "[hidden]"

// A Value is a secret. However it is formatted, logged or marshalled, even as an
// unexported field, only [Value.Reveal] gives its text. The zero Value is empty.
type Value struct {
	// A function, because reflection can read any string but no closure.
	reveal func() string
}

// New hides text.
func New(text string) Value { return Value{reveal: func() string { return text }} }

// Reveal returns the secret. Call it where the secret is sent, and no earlier.
func (v Value) Reveal() string {
	if v.reveal == nil {
		return ""
	}
	return v.reveal()
}

// String returns "[hidden]".
func (Value) String() string { return hidden }

// Format writes "[hidden]" for every verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText returns "[hidden]".
func (Value) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// LogValue returns "[hidden]".
func (Value) LogValue() slog.Value { return slog.StringValue(hidden) }
