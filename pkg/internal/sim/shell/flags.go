package shell

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Many is the maxOperands of a program that takes any number of operands.
const Many = math.MaxInt

// Flags is a parsed command line.
type Flags struct {
	Operands []string
	values   map[string][]string
}

// Has reports whether an option was given, by its first name.
func (f Flags) Has(name string) bool {
	_, ok := f.values[name]
	return ok
}

// Value returns an option's last value, or absent.
func (f Flags) Value(name, absent string) string {
	if values := f.values[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return absent
}

// Values returns all the values of an option.
func (f Flags) Values(name string) []string { return f.values[name] }

// Flags parses the arguments as GNU programs do, and says on stderr what it cannot take.
//
// The spec lists options, each with its names and a final = if it takes a value:
// "r,R,recursive n,lines=". After a first "+", options end at the first operand.
func (p *Process) Flags(spec string, minOperands, maxOperands int) (Flags, bool) {
	flags, err := parseFlags(strings.Fields(spec), p.Args[1:])
	switch {
	case err != nil:
	case len(flags.Operands) < minOperands:
		err = errors.New("missing operand")
	case len(flags.Operands) > maxOperands:
		err = notSimulated(fmt.Sprintf("the operand %q", flags.Operands[maxOperands]))
	}
	if err != nil {
		p.Fail(err)
	}
	return flags, err == nil
}

func parseFlags(spec, args []string) (Flags, error) {
	flags := Flags{values: map[string][]string{}}
	for len(args) > 0 {
		word := args[0]
		isOperand := len(word) < 2 || word[0] != '-'
		if isOperand && len(spec) > 0 && spec[0] == "+" {
			break
		}
		args = args[1:]
		if word == "--" {
			break
		}
		if isOperand {
			flags.Operands = append(flags.Operands, word)
			continue
		}
		shown := word[:2]
		rest := word[2:]
		attached := len(word) > 2
		long := shown == "--"
		if long {
			shown, rest, attached = strings.Cut(word, "=")
		}
		name, takesValue := findOption(spec, strings.TrimLeft(shown, "-"))
		switch {
		case name == "" || long && attached && !takesValue:
			return flags, notSimulated("the option " + shown)
		case takesValue && !attached && len(args) == 0:
			return flags, fmt.Errorf("the option %s needs a value", shown)
		case takesValue && !attached:
			rest = args[0]
			args = args[1:]
		case !takesValue && attached:
			args = append([]string{"-" + rest}, args...)
		}
		flags.values[name] = append(flags.values[name], rest)
	}
	flags.Operands = append(flags.Operands, args...)
	return flags, nil
}

// findOption returns the first name of the given option, or "" if the spec lacks the option.
func findOption(spec []string, given string) (name string, takesValue bool) {
	for _, option := range spec {
		option, takesValue = strings.CutSuffix(option, "=")
		if names := strings.Split(option, ","); slices.Contains(names, given) {
			return names[0], takesValue
		}
	}
	return "", false
}
