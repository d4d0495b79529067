package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func echo(p *Process) int {
	args := p.Args[1:]
	end := "\n"
	escapes := false
	for ; len(args) > 0 && isEchoOption(args[0]); args = args[1:] {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0], "e")
	}
	line := strings.Join(args, " ") + end
	if escapes {
		line, _ = unescape(line, escapeInArgument)
	}
	return p.Printf("%s", line)
}

func isEchoOption(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && strings.Trim(arg[1:], "neE") == ""
}

// In an argument an octal number may have a fourth digit, a leading 0.
// Package expand does not know that, which is why printf is written out here.
var (
	escapeInFormat   = regexp.MustCompile(`\\([0-7]{1,3}|x[[:xdigit:]]{1,2}|[abefnrtv\\])`)
	escapeInArgument = regexp.MustCompile(`\\(0?[0-7]{1,3}|x[[:xdigit:]]{1,2}|[abefnrtv\\]|c(?s:.*))`)
	directive        = regexp.MustCompile(`^%[-+ #0]*\d{0,4}(\.\d{0,4})?[sbcdiuoxXfe]`)
)

// Unescape replaces the backslash escapes of C.
func Unescape(text string) string {
	text, _ = unescape(text, escapeInFormat)
	return text
}

// unescape also reports whether \c has cut the output short.
func unescape(text string, escapes *regexp.Regexp) (plain string, cut bool) {
	plain = escapes.ReplaceAllStringFunc(text, func(escape string) string {
		digits := escape[1:]
		base := 8
		if i := strings.Index(`abefnrtv\`, digits); i >= 0 {
			return "\a\b\x1b\f\n\r\t\v\\"[i : i+1]
		}
		switch digits[0] {
		case 'c':
			cut = true
			return ""
		case 'x':
			digits = digits[1:]
			base = 16
		}
		n, _ := strconv.ParseUint(digits, base, 16) // the pattern has checked them
		return string([]byte{byte(n)})
	})
	return plain, cut
}

func printf(p *Process) int {
	args := withoutDashes(p.Args[1:])
	if len(args) == 0 {
		return p.Failf("missing format")
	}
	format := args[0]
	args = args[1:]
	for { // The format is used again for as long as it takes arguments.
		out, rest, err := formatOnce(format, args)
		if err != nil {
			return p.Fail(err)
		}
		if status := p.Printf("%s", out); status != 0 || len(rest) == 0 || len(rest) == len(args) {
			return status
		}
		args = rest
	}
}

// formatOnce goes through the format once, and returns the arguments left over.
func formatOnce(format string, args []string) (out []byte, rest []string, err error) {
	for len(out) <= maxVarBytes {
		plain, _, found := strings.Cut(format, "%")
		out = append(out, Unescape(plain)...)
		format = format[len(plain):]
		if !found {
			return out, args, nil
		}
		if strings.HasPrefix(format, "%%") {
			out = append(out, '%')
			format = format[2:]
			continue
		}
		spec := directive.FindString(format)
		arg := ""
		if spec == "" {
			return nil, nil, notSimulated(fmt.Sprintf("the directive at %.8q", format))
		}
		format = format[len(spec):]
		if len(args) > 0 {
			arg = args[0]
			args = args[1:]
		}
		var value any
		flags := spec[:len(spec)-1]
		verb := spec[len(spec)-1:]
		cut := false
		switch verb {
		case "s":
			value = arg
		case "b":
			value, cut = unescape(arg, escapeInArgument)
		case "c":
			value = arg[:min(1, len(arg))]
		case "f", "e":
			value, err = strconv.ParseFloat(cmp.Or(arg, "0"), 64)
		default:
			value, err = strconv.ParseInt(cmp.Or(arg, "0"), 0, 64)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: invalid number", arg)
		}
		out = fmt.Appendf(out, flags+goVerbs.Replace(verb), value)
		if cut {
			return out, nil, nil
		}
	}
	return nil, nil, fmt.Errorf("the output is longer than %d MiB", maxVarBytes>>20)
}

var goVerbs = strings.NewReplacer("b", "s", "c", "s", "i", "d", "u", "d")
