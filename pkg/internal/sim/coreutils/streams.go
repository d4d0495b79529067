package coreutils

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

func cat(p *shell.Process, flags shell.Flags) int {
	return forEachInput(p, flags.Operands, func(_ string, r io.Reader) error {
		_, err := io.Copy(p.Stdout(), r)
		return err
	})
}

var bareCount = regexp.MustCompile(`^-\d+$`)

// withBareCount lets a program take -5 for -n5.
func withBareCount(program shell.Program) shell.Program {
	return func(p *shell.Process) int {
		if len(p.Args) > 1 && bareCount.MatchString(p.Args[1]) {
			p = p.Fork()
			p.Args = slices.Concat(p.Args[:1], []string{"-n" + p.Args[1][1:]}, p.Args[2:])
		}
		return program(p)
	}
}

// parseCount reads a number that may end in K, M or G.
func parseCount(text string) (int64, error) {
	digits := text
	shift := 0
	if i := strings.Index("KMG", text[max(0, len(text)-1):]); i >= 0 && text != "" {
		digits = text[:len(text)-1]
		shift = 10 * (i + 1)
	}
	n, err := strconv.ParseUint(digits, 10, 63-shift)
	if err != nil {
		return 0, fmt.Errorf("the count %q is invalid or not simulated", text)
	}
	return int64(n << shift), nil
}

// headOrTail calls show for each input, under a heading if there are several.
func headOrTail(p *shell.Process, names []string, count string, show func(r io.Reader, n int64) error) int {
	n, err := parseCount(count)
	if err != nil {
		return p.Fail(err)
	}
	gap := ""
	return forEachInput(p, names, func(name string, r io.Reader) error {
		if len(names) > 1 {
			p.Printf("%s==> %s <==\n", gap, name)
			gap = "\n"
		}
		return show(r, n)
	})
}

func head(p *shell.Process, flags shell.Flags) int {
	return headOrTail(p, flags.Operands, flags.Value("c", flags.Value("n", "10")), func(r io.Reader, n int64) error {
		if flags.Has("c") || n == 0 {
			_, err := io.Copy(p.Stdout(), io.LimitReader(r, n))
			return err
		}
		return filterLines(p, r, func(line string) (string, bool) {
			n--
			return line, n > 0
		})
	})
}

func tail(p *shell.Process, flags shell.Flags) int {
	count, fromStart := strings.CutPrefix(flags.Value("c", flags.Value("n", "10")), "+")
	return headOrTail(p, flags.Operands, count, func(r io.Reader, n int64) error {
		text, err := readAll(r)
		if err != nil {
			return err
		}
		start := func(length int) int64 {
			if fromStart {
				return min(max(0, n-1), int64(length))
			}
			return max(0, int64(length)-n)
		}
		if flags.Has("c") {
			text = text[start(len(text)):]
		} else {
			lines := slices.Collect(strings.Lines(text))
			text = strings.Join(lines[start(len(lines)):], "")
		}
		_, err = io.WriteString(p.Stdout(), text)
		return err
	})
}

// A counter counts the lines, words and bytes written to it.
type counter struct {
	lines  int
	words  int
	bytes  int
	inWord bool
}

func (t *counter) Write(p []byte) (int, error) {
	for _, c := range p {
		blank := c == ' ' || c >= '\t' && c <= '\r'
		if c == '\n' {
			t.lines++
		}
		if !blank && !t.inWord {
			t.words++
		}
		t.inWord = !blank
	}
	t.bytes += len(p)
	return len(p), nil
}

func wc(p *shell.Process, flags shell.Flags) int {
	all := !flags.Has("l") && !flags.Has("w") && !flags.Has("c")
	report := func(t counter, name string) {
		var fields []string
		if all || flags.Has("l") {
			fields = append(fields, strconv.Itoa(t.lines))
		}
		if all || flags.Has("w") {
			fields = append(fields, strconv.Itoa(t.words))
		}
		if all || flags.Has("c") {
			fields = append(fields, strconv.Itoa(t.bytes))
		}
		if len(flags.Operands) > 0 {
			fields = append(fields, name)
		}
		p.Printf("%s\n", strings.Join(fields, " "))
	}
	var total counter
	status := forEachInput(p, flags.Operands, func(name string, r io.Reader) error {
		var one counter
		total.inWord = false
		_, err := io.Copy(io.MultiWriter(&one, &total), r)
		report(one, name)
		return err
	})
	if len(flags.Operands) > 1 {
		report(total, "total")
	}
	return status
}

func tee(p *shell.Process, flags shell.Flags) int {
	outputs := []io.Writer{p.Stdout()}
	mode := os.O_TRUNC
	if flags.Has("a") {
		mode = os.O_APPEND
	}
	status := forEach(p, flags.Operands, func(name string) error {
		file, err := p.Files.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o666)
		if err == nil {
			outputs = append(outputs, file)
		}
		return err
	})
	if _, err := io.Copy(io.MultiWriter(outputs...), p.Stdin()); err != nil {
		return p.Fail(err)
	}
	return status
}

var checksumEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

func sha256sum(p *shell.Process, flags shell.Flags) int {
	return forEachInput(p, flags.Operands, func(name string, r io.Reader) error {
		hash := sha256.New()
		if _, err := io.Copy(hash, r); err != nil {
			return err
		}
		format := "%x  %s\n"
		if flags.Has("z") {
			format = "%x  %s\x00"
		} else if escaped := checksumEscapes.Replace(name); escaped != name {
			format = `\` + format
			name = escaped
		}
		_, err := fmt.Fprintf(p.Stdout(), format, hash.Sum(nil), name)
		return err
	})
}

func seq(p *shell.Process, flags shell.Flags) int {
	var numbers []int64
	for _, operand := range flags.Operands {
		n, err := strconv.ParseInt(operand, 10, 62)
		if err != nil {
			return p.Failf("%q: only integers are simulated", operand)
		}
		numbers = append(numbers, n)
	}
	first := int64(1)
	step := int64(1)
	last := numbers[len(numbers)-1]
	if len(numbers) > 1 {
		first = numbers[0]
	}
	if len(numbers) > 2 {
		step = numbers[1]
	}
	if step == 0 {
		return p.Fail(errors.New("the increment is zero"))
	}
	out := bufio.NewWriter(p.Stdout())
	for n := first; (step > 0 && n <= last) || (step < 0 && n >= last); n += step {
		if _, err := fmt.Fprintln(out, n); err != nil {
			break // Flush returns it again
		}
	}
	if err := out.Flush(); err != nil {
		return p.Fail(err)
	}
	return 0
}

func yes(p *shell.Process, flags shell.Flags) int {
	line := cmp.Or(strings.Join(flags.Operands, " "), "y") + "\n"
	const blockSize = 32 << 10
	block := []byte(strings.Repeat(line, 1+blockSize/len(line)))
	for {
		if _, err := p.Stdout().Write(block); err != nil {
			return p.Fail(err)
		}
	}
}

// dd copies blocks from stdin to stdout. As with the real one, a short read is a block.
func dd(p *shell.Process, flags shell.Flags) int {
	const maxBlock = 16 << 20
	numbers := map[string]int64{"bs": 512, "count": -1}
	for _, operand := range flags.Operands {
		name, text, _ := strings.Cut(operand, "=")
		n, err := parseCount(text)
		if _, known := numbers[name]; !known || err != nil || name == "bs" && (n == 0 || n > maxBlock) {
			return p.Failf("the operand %s is invalid or not simulated", operand)
		}
		numbers[name] = n
	}
	return forEachInput(p, nil, func(_ string, r io.Reader) error {
		block := make([]byte, numbers["bs"])
		for left := numbers["count"]; left != 0; left-- {
			n, readErr := r.Read(block)
			if _, err := p.Stdout().Write(block[:n]); err != nil || errors.Is(readErr, io.EOF) {
				return err
			}
			if readErr != nil {
				return readErr
			}
		}
		return nil
	})
}
