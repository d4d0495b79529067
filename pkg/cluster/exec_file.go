package cluster

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// ReadScriptFile reads a script of this machine, for nodes to run with these arguments. If the
// file was saved with a byte order mark or with the line ends of Windows, it is converted.
func ReadScriptFile(path string, args ...string) (shellcmd.File, error) {
	source, err := os.Open(path)
	if err != nil {
		return shellcmd.File{}, usagef("the script cannot be read: %w", err)
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, shellcmd.MaxFileSize+1))
	if err != nil {
		return shellcmd.File{}, usagef("the script cannot be read: %w", err)
	}

	file := shellcmd.File{Name: filepath.Base(path), Text: string(content), Args: args}
	// Only the first line decides, since a script may hold a carriage return on purpose.
	firstLine := file.Text[:strings.IndexByte(file.Text+"\n", '\n')]
	if len(content) <= shellcmd.MaxFileSize && textfile.Clean(firstLine) != firstLine {
		file.Text = textfile.Clean(file.Text)
	}
	return file, checkScriptFile(file)
}

func checkScriptFile(file shellcmd.File) error {
	const fix = "copy it to the nodes, and run it there"
	switch {
	case len(file.Text) > shellcmd.MaxFileSize:
		return usagef("%s is larger than %d MiB; %s", file.Name, shellcmd.MaxFileSize>>20, fix)
	case strings.Contains(file.Text, "\x00"):
		return usagef("%s is no script, since it holds a NUL byte; %s", file.Name, fix)
	case strings.TrimSpace(file.Text) == "":
		return usagef("the script %s is empty", file.Name)
	}
	return nil
}
