package transport

import (
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/shellcmd"
)

// Describe returns a command for people to read. That is [Quote], except that a
// [shellcmd.File] appears by its name.
func Describe(argv []string) string {
	file, isFile := shellcmd.FileOf(argv)
	if !isFile {
		return Quote(argv...)
	}
	call := Quote(append([]string{file.Name}, file.Args...)...)
	return fmt.Sprintf("%s (a script of %d bytes, for %s)", call, len(file.Text), strings.Join(file.Interpreter(), " "))
}
