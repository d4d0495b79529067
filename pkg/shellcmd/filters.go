package shellcmd

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A filter is a program that reads stdin unless it is given files.
type filter struct {
	valued string // the options that take a value
	// noInput lists the options with which it does not read stdin.
	noInput string
	// output lists the options that name a file to write in place of stdout.
	output string
	// hasProgram says that the first operand is a pattern or a program, and not a file.
	hasProgram bool
	// program lists the options that give the pattern or program in place of that operand.
	program string
	// secondIsOutput says that a second operand is the file to write.
	secondIsOutput bool
}

var (
	awk = filter{valued: "F v f e i", hasProgram: true, program: "f e"}

	compressor = filter{valued: "S suffix T threads o", output: "o"}

	grep = filter{
		valued:     "e regexp f file m max-count A B C d D include exclude exclude-dir",
		noInput:    "r R recursive dereference-recursive",
		hasProgram: true,
		program:    "e regexp f file",
	}
)

var filters = map[string]filter{
	"awk": awk, "gawk": awk, "mawk": awk,
	"grep": grep, "egrep": grep, "fgrep": grep,

	"gzip": compressor, "gunzip": compressor, "zcat": compressor, "pigz": compressor,
	"bzip2": compressor, "bunzip2": compressor, "bzcat": compressor,
	"xz": compressor, "unxz": compressor, "xzcat": compressor,
	"zstd": compressor, "unzstd": compressor, "zstdcat": compressor, "lz4": compressor,

	"cat": {}, "rev": {}, "dos2unix": {}, "unix2dos": {}, "wc": {}, "md5sum": {}, "sha1sum": {}, "sha256sum": {},

	"base32":   {valued: "w wrap"},
	"base64":   {valued: "w wrap"},
	"column":   {valued: "s o c N"},
	"cut":      {valued: "b bytes c characters d delimiter f fields"},
	"envsubst": {hasProgram: true},
	"expand":   {valued: "t tabs"},
	"fmt":      {valued: "w width p prefix"},
	"fold":     {valued: "w width"},
	"head":     {valued: "n lines c bytes"},
	"iconv":    {valued: "f from-code t to-code o output", noInput: "l list", output: "o output"},
	"jq":       {valued: "f from-file indent", noInput: "n null-input", hasProgram: true, program: "f from-file"},
	"nl":       {valued: "b n s w v i"},
	"paste":    {valued: "d delimiters"},
	"pv":       {valued: "s size L rate-limit N name"},
	"sed":      {valued: "e expression f file l", hasProgram: true, program: "e expression f file"},
	"shuf":     {valued: "n head-count o output i input-range", noInput: "e echo i input-range", output: "o output"},
	"sort":     {valued: "k key t field-separator o output S buffer-size T temporary-directory", output: "o output"},
	"tac":      {valued: "s separator"},
	"tail":     {valued: "n lines c bytes"},
	"uniq":     {valued: "f skip-fields s skip-chars w check-chars", secondIsOutput: true},
	"xxd":      {valued: "c g l s", secondIsOutput: true},
}

// filter follows stdin through a program, to its stdout and into the files that it writes.
func (sh *shell) filter(program string, args []string, stdin stream) stream {
	if asksForHelp(args) {
		return stream{}
	}
	data := stdin.through(program)
	switch program {
	case "tr":
		return data
	case "tee":
		for _, file := range parseOptions(args, "").operands {
			sh.write(file, data)
		}
		return data
	case "sponge":
		return sh.writeOrPass(parseOptions(args, "").operand(0), data)
	case "dd":
		return sh.runDD(args, data)
	case "cp", "install":
		a := parseOptions(args, "m mode o owner g group S suffix")
		if source := a.operand(0); source != "-" && isStdin(source) {
			return sh.writeOrPass(a.operand(1), data)
		}
	case "crontab":
		a := parseOptions(args, "u")
		if !a.has("l r e V T") && (len(a.operands) == 0 || isStdin(a.operand(0))) {
			sh.write("crontab", data)
		}
	}
	if f, ok := filters[program]; ok {
		return sh.runFilter(f, parseOptions(args, f.valued), data)
	}
	return stream{}
}

// writeOrPass writes the data to the file, or returns it as stdout if no file is named.
func (sh *shell) writeOrPass(file string, data stream) stream {
	if file == "" || file == "-" || file == "/dev/stdout" {
		return data
	}
	sh.write(file, data)
	return stream{}
}

// runDD follows the data through dd, whose operands are NAME=VALUE.
func (sh *shell) runDD(args []string, data stream) stream {
	operands := map[string]string{"if": "/dev/stdin"}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		operands[name] = value
	}
	// With count=0 it reads nothing, which is the way to make a sparse file.
	if !isStdin(operands["if"]) || operands["count"] == "0" {
		data = stream{}
	}
	return sh.writeOrPass(operands["of"], data)
}

// awkWithoutInput matches a program that is only a BEGIN rule, with braces up to three deep.
var awkWithoutInput = lazy.Regexp(`^\s*BEGIN\s*\{[^{}]*(\{[^{}]*(\{[^{}]*\}[^{}]*)*\}[^{}]*)*\}\s*$`)

// runFilter follows the data through a filter, if its arguments make it read stdin.
func (sh *shell) runFilter(f filter, a arguments, data stream) stream {
	inputs := a.operands
	output := a.value(f.output)
	if f.hasProgram && !a.has(f.program) {
		inputs = a.after(1)
	}
	if f.secondIsOutput && len(inputs) > 1 {
		output = inputs[1]
		inputs = inputs[:1]
	}
	readsStdin := len(inputs) == 0 || slices.ContainsFunc(inputs, isStdin)
	isBeginOnly := f == awk && awkWithoutInput().MatchString(a.operand(0))
	if !readsStdin || a.has(f.noInput) || isBeginOnly {
		data = stream{}
	}
	return sh.writeOrPass(output, data)
}
