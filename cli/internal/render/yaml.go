package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// yaml writes the JSON of a value in block style. The YAML library leaves 1e3,
// 0008 and some MACs bare, which other readers take for numbers.
func (r *Renderer) yaml(value any) error {
	decoder, err := decoderOf(value)
	if err != nil {
		return err
	}
	return r.yamlValue(decoder, "", "")
}

// yamlValue writes the next value after the lead, which is "key:", "-" or nothing
// with its indentation. The value's own lines get the indent.
func (r *Renderer) yamlValue(decoder *json.Decoder, lead, indent string) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	inline := func(text string) {
		if lead != "" {
			text = lead + " " + text
		}
		r.printer.write(text, "\n")
	}
	open, nested := token.(json.Delim)
	switch text, isText := token.(string); {
	case isText:
		inline(yamlString(text))
		return nil
	case token == nil:
		inline("null")
		return nil
	case !nested:
		inline(fmt.Sprint(token))
		return nil
	case !decoder.More() && open == '[':
		inline("[]")
	case !decoder.More():
		inline("{}")
	case strings.HasSuffix(lead, ":"):
		r.printer.write(lead, "\n")
		lead = indent
	case lead != "":
		lead += " " // the first entry shares the line of the dash
	}
	for ; decoder.More(); lead = indent {
		entry := "-"
		if open == '{' {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			entry = yamlString(key.(string)) + ":"
		}
		if err := r.yamlValue(decoder, lead+entry, indent+"  "); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// yamlString leaves bare only what starts with a letter or slash and is plain to
// every version of YAML.
func yamlString(text string) string {
	letter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '/' }
	odd := func(r rune) bool {
		return !letter(r) && (r < '0' || r > '9') && !strings.ContainsRune(" _.,-+=@[]()", r)
	}
	if text != "" && letter(rune(text[0])) && !strings.ContainsFunc(text, odd) && !strings.HasSuffix(text, " ") &&
		!slices.Contains(yamlWords, strings.ToLower(text)) && strings.Trim(strings.ToLower(text), "e+-0123456789") != "" {
		return text
	}
	quoted, _ := Marshal(text, "", "") // a string always encodes
	return strings.NewReplacer("\ufeff", `\ufeff`, "\ufffe", `\ufffe`, "\uffff", `\uffff`).Replace(quoted)
}
