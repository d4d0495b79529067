package render

import (
	"encoding/json"
	"fmt"
	"io"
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
	w := yamlWriter{Printer: p, decoder: decoder}
	return w.value("", "")
}

// yamlElement writes the next element of a list.
func (p *Printer) yamlElement(element Long) error {
	decoder, err := decoderOf(element.Object)
	if err != nil {
		return err
	}
	w := yamlWriter{Printer: p, decoder: decoder, longTexts: element.Texts}
	return w.value("-", elementIndent)
}

// elementIndent is the indentation of the keys of an element in the outermost list.
const elementIndent = "  "

// A yamlWriter writes the JSON that its decoder reads as YAML.
type yamlWriter struct {
	*Printer
	decoder   *json.Decoder
	longTexts map[string]io.Reader // as in [Long]
}

// value writes the decoder's next value. The lead is the text that comes before
// the value on its first line: "key:" or "-" with its indentation, or nothing. The
// further lines of the value start with indent.
func (w yamlWriter) value(lead, indent string) error {
	token, err := w.decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Delim:
		return w.collection(token, lead, indent)
	case string:
		w.yamlLine(lead, yamlString(token))
	case nil:
		w.yamlLine(lead, "null")
	default:
		w.yamlLine(lead, fmt.Sprint(token))
	}
	return nil
}

// collection writes the list or mapping whose opening bracket has just been read.
func (w yamlWriter) collection(bracket json.Delim, lead, indent string) error {
	isList := bracket == '['
	switch {
	case !w.decoder.More() && isList:
		w.yamlLine(lead, "[]")
	case !w.decoder.More():
		w.yamlLine(lead, "{}")
	case strings.HasSuffix(lead, ":"):
		// Below a key, the first entry starts a new line.
		w.write(lead, "\n")
		lead = indent
	case lead != "":
		// After a dash, the first entry shares the line.
		lead += " "
	}

	for w.decoder.More() {
		var err error
		if isList {
			err = w.value(lead+"-", indent+"  ")
		} else {
			err = w.entry(lead, indent)
		}
		if err != nil {
			return err
		}
		lead = indent
	}
	_, err := w.decoder.Token() // the closing bracket
	return err
}

// entry writes the next key of a mapping, and its value.
func (w yamlWriter) entry(lead, indent string) error {
	token, err := w.decoder.Token()
	if err != nil {
		return err
	}
	key := token.(string)
	lead += yamlString(key) + ":"
	long := w.longTexts[key]
	if long == nil || indent != elementIndent {
		return w.value(lead, indent+"  ")
	}
	w.write(lead, " ")
	w.writeQuoted(long, yamlQuoted)
	w.write("\n")
	_, err = w.decoder.Token() // the empty string that stood for the text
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
	return yamlQuoted(text)
}

// yamlQuoted returns text as a YAML string in quotes.
func yamlQuoted(text string) string { return yamlEscapes.Replace(jsonString(validUTF8(text))) }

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
