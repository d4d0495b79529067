package coreutils

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// filterLines passes each line to filter, with its newline, and prints the result. It stops when
// filter wants no more.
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
	for lines.Scan() {
		text, more := filter(lines.Text())
		if _, err := out.WriteString(text); err != nil {
			return err
		}
		if !more {
			break
		}
	}
	flushErr := out.Flush()
	if err := lines.Err(); err != nil {
		return err
	}
	return flushErr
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
			number := strings.TrimSpace(leadingNumber.FindString(line))
			values[line], _ = strconv.ParseFloat(number, 64) // A line without a number counts as 0.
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
