package coreutils

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// filterLines prints what filter makes of each line, given with its end, while it wants more.
func filterLines(p *shell.Process, r io.Reader, filter func(line string) (out string, more bool)) error {
	out := bufio.NewWriter(p.Stdout())
	lines := bufio.NewScanner(flushingReader{from: r, out: out})
	lines.Buffer(nil, maxHeld)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for more := true; more && lines.Scan(); {
		var text string
		text, more = filter(lines.Text())
		if _, err := out.WriteString(text); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), out.Flush())
}

// A flushingReader passes on the output so far before it waits for input.
type flushingReader struct {
	from io.Reader
	out  *bufio.Writer
}

func (f flushingReader) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.from.Read(p)
}

func chomp(line string) string { return strings.TrimSuffix(line, "\n") }

// In a basic expression, these are operators with a backslash and plain without.
var basicSyntax = regexp.MustCompile(`\[\^?\]?(\[:\w+:\]|[^\]])*\]|\\.|[+?(){}|]`)

func compileGrep(text string, flags shell.Flags) (*regexp.Regexp, error) {
	switch {
	case flags.Has("F"):
		text = regexp.QuoteMeta(text)
	case strings.Contains(text, `\<`) || strings.Contains(text, `\>`):
		return nil, errors.New(`\< and \> are not simulated`)
	case !flags.Has("E"):
		text = basicSyntax.ReplaceAllStringFunc(text, func(token string) string {
			if len(token) == 1 {
				return `\` + token
			}
			if token[0] == '\\' && strings.Contains("+?(){}|", token[1:]) {
				return token[1:]
			}
			return token
		})
	}
	text = "(?:" + strings.ReplaceAll(text, "\n", "|") + ")"
	if flags.Has("x") {
		text = "^" + text + "$"
	} else if flags.Has("w") {
		text = `\b` + text + `\b`
	}
	if flags.Has("i") {
		text = "(?i)" + text
	}
	pattern, err := regexp.Compile(text)
	if err == nil {
		pattern.Longest()
	}
	return pattern, err
}

func grep(p *shell.Process, flags shell.Flags) int {
	patterns := flags.Values("e")
	names := flags.Operands
	if len(patterns) == 0 && len(names) == 0 {
		p.Failf("missing pattern")
		return shell.StatusUsage
	}
	if len(patterns) == 0 {
		patterns = names[:1]
		names = names[1:]
	}
	pattern, err := compileGrep(strings.Join(patterns, "\n"), flags)
	limit, limitErr := parseCount(flags.Value("m", "1000G"))
	if err = cmp.Or(err, limitErr); err != nil {
		p.Fail(err)
		return shell.StatusUsage
	}
	if flags.Has("q") || flags.Has("l") {
		limit = 1
	}
	status := 1
	failed := forEachInput(p, names, func(name string, r io.Reader) error {
		label := ""
		if flags.Has("H") || len(names) > 1 && !flags.Has("h") {
			label = name + ":"
		}
		var number, matches int64
		err := filterLines(p, r, func(line string) (string, bool) {
			number++
			if limit == 0 || pattern.MatchString(chomp(line)) == flags.Has("v") {
				return "", limit > 0
			}
			matches = matches + 1
			status = 0
			return grepOutput(pattern, flags, label, number, chomp(line)), matches < limit
		})
		switch {
		case flags.Has("q"):
		case flags.Has("l") && matches > 0:
			p.Printf("%s\n", name)
		case flags.Has("c"):
			p.Printf("%s%d\n", label, matches)
		}
		return err
	})
	if failed != 0 && (status != 0 || !flags.Has("q")) {
		return max(failed, shell.StatusUsage)
	}
	return status
}

func grepOutput(pattern *regexp.Regexp, flags shell.Flags, label string, number int64, line string) string {
	if flags.Has("q") || flags.Has("l") || flags.Has("c") {
		return ""
	}
	if flags.Has("n") {
		label += fmt.Sprint(number, ":")
	}
	if !flags.Has("o") {
		return label + line + "\n"
	}
	var out strings.Builder
	for _, match := range pattern.FindAllString(line, -1) {
		if match != "" {
			out.WriteString(label + match + "\n")
		}
	}
	return out.String()
}

// readLines returns the lines of all inputs, without their ends.
func readLines(p *shell.Process, names []string) (lines []string, status int) {
	status = forEachInput(p, names, func(_ string, r io.Reader) error {
		text, err := readAll(r)
		for line := range strings.Lines(text) {
			lines = append(lines, chomp(line))
			if len(lines) > maxHeld/8 {
				return fmt.Errorf("more than %d lines are not simulated", maxHeld/8)
			}
		}
		return err
	})
	return lines, status
}

var leadingNumber = regexp.MustCompile(`^\s*-?\d*\.?\d+`)

func sort(p *shell.Process, flags shell.Flags) int {
	lines, status := readLines(p, flags.Operands)
	if status != 0 || len(lines) == 0 {
		return status
	}
	order := strings.Compare
	if flags.Has("n") {
		values := map[string]float64{}
		for _, line := range lines {
			values[line], _ = strconv.ParseFloat(strings.TrimSpace(leadingNumber.FindString(line)), 64) // text counts as 0
		}
		order = func(a, b string) int { return cmp.Compare(values[a], values[b]) }
	}
	if flags.Has("u") {
		slices.SortStableFunc(lines, order)
		lines = slices.CompactFunc(lines, func(a, b string) bool { return order(a, b) == 0 })
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(order(a, b), strings.Compare(a, b)) })
	if flags.Has("r") {
		slices.Reverse(lines)
	}
	return p.Printf("%s\n", strings.Join(lines, "\n"))
}

func uniq(p *shell.Process, flags shell.Flags) int {
	lines, status := readLines(p, flags.Operands)
	var out strings.Builder
	for len(lines) > 0 {
		line := lines[0]
		n := 1
		for n < len(lines) && lines[n] == line {
			n++
		}
		lines = lines[n:]
		if flags.Has("d") && n == 1 {
			continue
		}
		if flags.Has("c") {
			fmt.Fprintf(&out, "%7d ", n)
		}
		out.WriteString(line + "\n")
	}
	return cmp.Or(status, p.Printf("%s", out.String()))
}

// parseList reads positions such as 1,3-5,7- and returns a test for them.
func parseList(list string) (func(position int) bool, error) {
	var ranges [][2]int
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.Atoi(cmp.Or(from, "1"))
		high, highErr := strconv.Atoi(cmp.Or(to, strconv.Itoa(math.MaxInt)))
		if lowErr != nil || highErr != nil || low < 1 || high < low || from+to == "" {
			return nil, fmt.Errorf("invalid list of positions %q", list)
		}
		ranges = append(ranges, [2]int{low, high})
	}
	return func(position int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= position && position <= r[1] })
	}, nil
}

func cut(p *shell.Process, flags shell.Flags) int {
	wanted, err := parseList(flags.Value("f", flags.Value("c", "")))
	if err != nil {
		return p.Fail(err)
	}
	delimiter := flags.Value("d", "\t")
	if len(delimiter) != 1 {
		return p.Failf("the delimiter must be a single character")
	}
	if !flags.Has("f") {
		delimiter = ""
	}
	return forEachInput(p, flags.Operands, func(_ string, r io.Reader) error {
		return filterLines(p, r, func(line string) (string, bool) {
			var kept []string
			for i, field := range strings.Split(chomp(line), delimiter) {
				if wanted(i+1) || !strings.Contains(line, delimiter) {
					kept = append(kept, field)
				}
			}
			return strings.Join(kept, delimiter) + "\n", true
		})
	})
}

var characterClasses = strings.NewReplacer(
	"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:digit:]", "0-9", "[:alpha:]", "A-Za-z", "[:alnum:]", "0-9A-Za-z",
	"[:space:]", "\t-\r ", "[:blank:]", "\t ")

func expandSet(text string) (set []byte) {
	for text = characterClasses.Replace(shell.Unescape(text)); text != ""; text = text[1:] {
		first := int(text[0])
		if len(text) > 2 && text[1] == '-' {
			text = text[2:]
		}
		for c := first; c <= int(text[0]); c++ {
			set = append(set, byte(c))
		}
	}
	return set
}

func tr(p *shell.Process, flags shell.Flags) int {
	sets := flags.Operands
	from := expandSet(sets[0])
	to := expandSet(sets[len(sets)-1])
	deleting := flags.Has("d")
	squeezing := flags.Has("s")
	if len(to) == 0 || deleting && squeezing != (len(sets) == 2) || !deleting && !squeezing && len(sets) == 1 {
		return p.Failf("wrong number of sets")
	}
	all := characterClasses.Replace(strings.Join(sets, " "))
	if strings.Contains(all, "[:") || strings.Contains(all, "*]") {
		return p.Failf("this class or repetition is not simulated")
	}
	block := make([]byte, 32<<10)
	previous := -1
	for {
		n, err := p.Stdin().Read(block)
		out := block[:0]
		for _, c := range block[:n] {
			i := bytes.LastIndexByte(from, c)
			if i >= 0 && deleting {
				continue
			}
			if i >= 0 {
				c = to[min(i, len(to)-1)]
			}
			if !squeezing || int(c) != previous || !slices.Contains(to, c) {
				out = append(out, c)
				previous = int(c)
			}
		}
		_, writeErr := p.Stdout().Write(out)
		err = cmp.Or(writeErr, err)
		if errors.Is(err, io.EOF) {
			return 0
		}
		if err != nil {
			return p.Fail(err)
		}
	}
}
