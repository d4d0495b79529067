package config

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Stamp returns text that changes whenever one of the files that [Load] would read is
// written, replaced, added or removed. It reads none of them.
func Stamp(paths []string, getenv func(string) string) string {
	s := &Store{getenv: getenv}
	s.findFiles(paths)
	var stamp strings.Builder
	for _, file := range s.Files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(&stamp, file, info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino)
		}
	}
	fmt.Fprint(&stamp, len(s.problems))
	return stamp.String()
}
