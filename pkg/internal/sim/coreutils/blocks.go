package coreutils

import (
	"errors"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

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
			} else if readErr != nil {
				return readErr
			}
		}
		return nil
	})
}
