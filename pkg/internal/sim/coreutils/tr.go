package coreutils

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

var characterClasses = strings.NewReplacer(
	"[:lower:]", "a-z",
	"[:upper:]", "A-Z",
	"[:digit:]", "0-9",
	"[:alpha:]", "A-Za-z",
	"[:alnum:]", "0-9A-Za-z",
	"[:space:]", "\t-\r ",
	"[:blank:]", "\t ",
)

// expandSet returns the bytes that a set such as a-z[:digit:] stands for.
func expandSet(text string) []byte {
	var set []byte
	text = characterClasses.Replace(shell.Unescape(text))
	for text != "" {
		first, last := text[0], text[0]
		if len(text) > 2 && text[1] == '-' {
			last = text[2]
			text = text[3:]
		} else {
			text = text[1:]
		}
		for c := int(first); c <= int(last); c++ {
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
		if _, err := p.Stdout().Write(out); err != nil {
			return p.Fail(err)
		}
		if errors.Is(err, io.EOF) {
			return 0
		}
		if err != nil {
			return p.Fail(err)
		}
	}
}
