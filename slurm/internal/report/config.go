package report

import (
	"regexp"
	"strings"
)

// Settings are the values of slurm.conf by their keys in lower case. A key that may
// be given more than once, such as Prolog, has its values in order.
type Settings map[string][]string

// Get returns the last value of a key in any case, or nothing.
func (s Settings) Get(key string) string {
	values := s.All(key)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// All returns the values of a key in any case.
func (s Settings) All(key string) []string { return s[strings.ToLower(key)] }

func (s Settings) add(key, value string) {
	if value != "" && value != "(null)" {
		key = strings.ToLower(key)
		s[key] = append(s[key], value)
	}
}

// ShownConfig reads the output of "scontrol show config". Slurm 24.05 and later
// number the values of a repeated key, as in Prolog[0].
func ShownConfig(text string) Settings {
	settings := Settings{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		key, _, _ = strings.Cut(key, "[")
		settings.add(strings.TrimSpace(key), strings.TrimSpace(value))
	}
	return settings
}

// pair matches Key=value, with or without quotes and with spaces around the sign.
var pair = regexp.MustCompile(`([\w.]+)\s*=\s*(?:"([^"]*)"|(\S*))`)

// Pairs reads the Key=value pairs on one line of slurm.conf, or on one line of
// "scontrol --oneliner show".
func Pairs(line string) Settings {
	settings := Settings{}
	for _, match := range pair.FindAllStringSubmatch(line, -1) {
		settings.add(match[1], match[2]+match[3])
	}
	return settings
}

// comment matches from a # that has no backslash before it to the end of the line.
var comment = regexp.MustCompile(`(^|[^\\])#.*`)

// ConfLines returns the lines of a file such as slurm.conf that say something. It
// drops comments, and joins a line that ends in a backslash to the next.
func ConfLines(text string) []string {
	var lines []string
	var started string
	for line := range strings.Lines(text + "\n\n") {
		line = comment.ReplaceAllString(line, "$1")
		line = strings.ReplaceAll(line, `\#`, "#")
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), `\`)
		started += line
		if continued {
			continue
		}
		if whole := strings.TrimSpace(started); whole != "" {
			lines = append(lines, whole)
		}
		started = ""
	}
	return lines
}
