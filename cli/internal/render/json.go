package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// Marshal encodes a value as -o json does: lists and mappings are never null, and
// what a terminal would act on is written as \u escapes. An empty indent is compact.
func Marshal(value any, prefix, indent string) (string, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if value != nil {
		value = filled(reflect.ValueOf(value)).Interface()
	}
	err := encoder.Encode(value)
	if own, ok := errors.AsType[*json.MarshalerError](err); ok { // a value's refusal is worded for people
		err = own.Unwrap()
	}
	return escapeUnsafe(string(bytes.TrimSuffix(buffer.Bytes(), []byte("\n")))), err
}

// escapeUnsafe finishes what package json does for ASCII.
func escapeUnsafe(text string) string {
	unsafe := func(r rune) bool { return r >= 0x7f && term.Unsafe(r) }
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (r *Renderer) json(value any) error {
	text, err := Marshal(value, "", "  ")
	if err == nil {
		r.printer.write(text, "\n")
	}
	return err
}

func (r *Renderer) jsonElement(value any) error {
	text, err := Marshal(value, "  ", "  ")
	if r.parts == 1 {
		r.printer.write("[\n  ", text)
	} else {
		r.printer.write(",\n  ", text)
	}
	return err
}

// decoderOf reads a value back from its JSON, so that all formats agree. Numbers
// keep their digits.
func decoderOf(value any) (*json.Decoder, error) {
	text, err := Marshal(value, "", "")
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder, err
}
