package shellcmd

import "strings"

// builtin handles the commands that work on the shell itself, or print their arguments.
func (sh *shell) builtin(name string, args []string, stdin stream) (stdout stream, ok bool) {
	switch name {
	case "eval":
		return sh.script(strings.Join(args, " "), stdin), true
	case "trap":
		if operands := parseLeadingOptions(args, "").operands; len(operands) > 1 {
			sh.script(operands[0], stdin)
		}
	case "set":
		if len(args) > 0 && args[0] == "--" {
			sh.params = args[1:]
		}
	case "shift":
		sh.params = sh.params[min(1, len(sh.params)):]
	case "read":
		for _, variable := range parseOptions(args, "d n N p t u").operands {
			sh.variables[variable] = valueOf(stream{inherited: stdin.inherited})
		}
	case "echo":
		return printed(name, strings.Join(parseLeadingOptions(args, "").operands, " ")+"\n"), true
	case "printf":
		// The format and each argument get a line, which keeps their first words first.
		text := strings.ReplaceAll(strings.Join(args, "\n"), `\n`, "\n")
		return printed(name, strings.TrimLeft(strings.TrimPrefix(text, "%s"), "\n")+"\n"), true
	case "which":
		return stream{text: strings.Join(args, "\n")}, true
	default:
		return stream{}, false
	}
	return stream{}, true
}

func printed(program, text string) stream {
	return stream{text: text, inherited: strings.Contains(text, fromStdin), reader: program}
}
