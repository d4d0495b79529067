package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// writeYAML writes the JSON of a value as YAML in block style. The YAML library is
// not used, because it leaves 1e3, 0008 and some MACs without quotes, and other
// readers take those for numbers.
func (p *Printer) writeYAML(value any) error {
	decoder, err := decoderOf(value)
	if err != nil {
		return err
	}
	return p.yamlValue(decoder, "", "")
}

// yamlValue writes the decoder's next value. The lead is the text that comes before
// the value on its first line: "key:" or "-" with its indentation, or nothing. The
// further lines of the value start with indent.
func (p *Printer) yamlValue(decoder *json.Decoder, lead, indent string) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Delim:
		return p.yamlCollection(decoder, token, lead, indent)
	case string:
		p.yamlLine(lead, yamlString(token))
	case nil:
		p.yamlLine(lead, "null")
	default:
		p.yamlLine(lead, fmt.Sprint(token))
	}
	return nil
}

// yamlCollection writes the list or mapping whose opening bracket has just been read.
func (p *Printer) yamlCollection(decoder *json.Decoder, bracket json.Delim, lead, indent string) error {
	isList := bracket == '['
	switch {
	case !decoder.More() && isList:
		p.yamlLine(lead, "[]")
	case !decoder.More():
		p.yamlLine(lead, "{}")
	case strings.HasSuffix(lead, ":"):
		// Below a key, the first entry starts a new line.
		p.write(lead, "\n")
		lead = indent
	case lead != "":
		// After a dash, the first entry shares the line.
		lead += " "
	}

	for decoder.More() {
		entry := "-"
		if !isList {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			entry = yamlString(key.(string)) + ":"
		}
		if err := p.yamlValue(decoder, lead+entry, indent+"  "); err != nil {
			return err
		}
		lead = indent
	}
	_, err := decoder.Token() // the closing bracket
	return err
}

// yamlLine writes a value that fits on the line of its lead.
func (p *Printer) yamlLine(lead, value string) {
	if lead != "" {
		p.write(lead, " ")
	}
	p.write(value, "\n")
}

// yamlEscapes escapes the characters that JSON allows in a string and YAML does not.
var yamlEscapes = strings.NewReplacer("\ufeff", `\ufeff`, "\ufffe", `\ufffe`, "\uffff", `\uffff`)

// yamlString returns text as a YAML string, in quotes if it needs them.
func yamlString(text string) string {
	if !needsQuotes(text) {
		return text
	}
	quoted, _ := Marshal(text, "", "") // a string always encodes
	return yamlEscapes.Replace(quoted)
}

// yamlWords are what some version of YAML reads as a boolean or as null.
var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// needsQuotes reports whether some version of YAML might read the bare text as
// anything but that text.
func needsQuotes(text string) bool {
	if text == "" || !isLetterOrSlash(rune(text[0])) || strings.HasSuffix(text, " ") {
		return true
	}
	for _, r := range text {
		isDigit := '0' <= r && r <= '9'
		if !isLetterOrSlash(r) && !isDigit && !strings.ContainsRune(" _.,-+=@[]()", r) {
			return true
		}
	}
	lower := strings.ToLower(text)
	looksLikeExponent := strings.Trim(lower, "e+-0123456789") == "" // such as e10
	return looksLikeExponent || slices.Contains(yamlWords, lower)
}

func isLetterOrSlash(r rune) bool {
	return ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || r == '/'
}
