package shellcmd

import "strings"

// builtin handles the commands that work on the shell itself, or print their arguments.
// It reports false for any other command.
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
		words := parseLeadingOptions(args, "").operands
		return printed(name, strings.Join(words, " ")+"\n"), true
	case "printf":
		return printed(name, printfText(args)), true
	case "which":
		return stream{text: strings.Join(args, "\n")}, true
	default:
		return stream{}, false
	}
	return stream{}, true
}

// printfText approximates what printf prints. The format and each argument get a line of
// their own, so that a command in any of them is found if a shell reads the text.
func printfText(args []string) string {
	text := strings.Join(args, "\n")
	text = strings.ReplaceAll(text, `\n`, "\n")
	text = strings.TrimPrefix(text, "%s")
	return strings.TrimLeft(text, "\n") + "\n"
}

// printed returns the stdout of a program that prints the text.
func printed(program, text string) stream {
	return stream{text: text, inherited: strings.Contains(text, fromStdin), reader: program}
}
