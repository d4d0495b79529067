package shellcmd

import (
	"slices"
	"strings"
)

// arguments are a program's arguments, split as getopt_long would split them.
// Options are named without their dashes, and lists of names are separated by spaces.
type arguments struct {
	options  map[string]string
	operands []string
}

// parseOptions splits the arguments of a program that takes options anywhere.
// Valued lists the options that take a value.
func parseOptions(args []string, valued string) arguments {
	return splitArguments(args, valued, optionsAnywhere)
}

// parseLeadingOptions is parseOptions for a program whose first operand ends its options.
func parseLeadingOptions(args []string, valued string) arguments {
	return splitArguments(args, valued, optionsFirst)
}

// An optionOrder says where a program takes its options.
type optionOrder int

const (
	optionsAnywhere optionOrder = iota
	optionsFirst
)

func splitArguments(args []string, valued string, order optionOrder) arguments {
	a := arguments{options: map[string]string{}}
	for i := 0; i < len(args); i++ {
		isOperand := args[i] == "-" || !strings.HasPrefix(args[i], "-")
		switch {
		case args[i] == "--":
			a.operands = append(a.operands, args[i+1:]...)
			return a
		case isOperand && order == optionsFirst:
			a.operands = args[i:]
			return a
		case isOperand:
			a.operands = append(a.operands, args[i])
		default:
			waiting := a.addOptions(args[i], strings.Fields(valued))
			if waiting != "" && i+1 < len(args) {
				i++
				a.options[waiting] = args[i]
			}
		}
	}
	return a
}

// addOptions takes one word of options. It returns the option whose value is the next word, if any.
func (a arguments) addOptions(word string, valued []string) (waiting string) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, value, hasValue := strings.Cut(long, "=")
		a.options[name] = value
		if !hasValue && slices.Contains(valued, name) {
			return name
		}
		return ""
	}
	for i := 1; i < len(word); i++ {
		name := word[i : i+1]
		rest := word[i+1:]
		a.options[name] = ""
		if !slices.Contains(valued, name) {
			continue
		}
		if rest == "" {
			return name
		}
		a.options[name] = rest
		break
	}
	return ""
}

// has reports whether one of the options was given.
func (a arguments) has(names string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
		_, given := a.options[name]
		return given
	})
}

// value returns the value of the first of the options that has one.
func (a arguments) value(names string) string {
	for name := range strings.FieldsSeq(names) {
		if value := a.options[name]; value != "" {
			return value
		}
	}
	return ""
}

// operand returns the operand at the index, or "" if there is none.
func (a arguments) operand(index int) string {
	if index >= len(a.operands) {
		return ""
	}
	return a.operands[index]
}

// after returns the operands that follow the first n.
func (a arguments) after(n int) []string { return a.operands[min(n, len(a.operands)):] }

// onlyInforms reports whether the program is asked for its help or version.
func (a arguments) onlyInforms() bool { return a.has("help version") }

// asksForHelp is onlyInforms for arguments that have not been split.
func asksForHelp(args []string) bool {
	return slices.Contains(args, "--help") || slices.Contains(args, "--version")
}
