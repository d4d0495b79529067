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
		value = withoutNils(reflect.ValueOf(value)).Interface()
	}
	err := encoder.Encode(value)
	// The error of a value's own MarshalJSON is worded for people, and needs no prefix.
	if wrapper, ok := errors.AsType[*json.MarshalerError](err); ok {
		err = wrapper.Unwrap()
	}
	text := strings.TrimSuffix(buffer.String(), "\n")
	return escapeUnsafe(text), err
}

// escapeUnsafe escapes the characters in JSON text that a terminal would act on.
// Package json has already escaped those below 0x20.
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

// writeJSON writes a value with an indentation of two spaces.
func (p *Printer) writeJSON(value any) error {
	text, err := Marshal(value, "", "  ")
	if err != nil {
		return err
	}
	p.write(text, "\n")
	return nil
}

// jsonElement writes the next element of a list, which endList closes.
func (r *Renderer) jsonElement(element Long) error {
	p := r.printer
	text, err := Marshal(element.Object, "  ", "  ")
	if r.parts == 1 {
		p.queue(stdout, "[\n  ")
	} else {
		p.queue(stdout, ",\n  ")
	}
	for line := range strings.Lines(text) {
		// The object's own keys are those that are indented by four spaces.
		key, rest, _ := strings.Cut(strings.TrimPrefix(line, `    "`), `": ""`)
		if long := element.Texts[key]; long != nil {
			p.queue(stdout, `    "`, key, `": `)
			p.writeQuoted(long, jsonString)
			line = rest
		}
		p.queue(stdout, line)
	}
	return err
}

// jsonString returns text as a JSON string.
func jsonString(text string) string {
	quoted, _ := Marshal(text, "", "") // a string always encodes
	return quoted
}

// decoderOf returns a decoder that reads the JSON of a value. YAML and jq start from
// that JSON, so that all formats agree. Numbers keep their digits.
func decoderOf(value any) (*json.Decoder, error) {
	text, err := Marshal(value, "", "")
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder, err
}
