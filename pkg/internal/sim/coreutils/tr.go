package coreutils

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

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
