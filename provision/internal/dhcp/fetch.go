package dhcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/textfile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// fetchScript prints the path, content and status of each file that stdin names, with the mark $1
// after each of the three. It reads at most $2 bytes of a file. The files of a directory follow it.
const fetchScript = `mark=$1 limit=$2
show() {
	printf '%s%s' "$1" "$mark"
	if [ -f "$1" ] || [ ! -e "$1" ]; then head -c "$limit" "$1" 2>&1; else printf 'it is not a regular file'; false; fi
	printf '%s%s%s' "$mark" "$?" "$mark"
}
while IFS= read -r name; do
	if [ -d "$name" ] && [ -r "$name" ] && [ -x "$name" ]; then
		printf '%s%s%sdir%s' "$name" "$mark" "$mark" "$mark"
		for entry in "${name%/}"/*; do
			if [ -f "$entry" ]; then show "$entry"; fi
		done
	elif [ -d "$name" ]; then
		printf '%s%sPermission denied%s1%s' "$name" "$mark" "$mark" "$mark"
	else
		show "$name"
	fi
done`

// fetch reads files and directories on the server's host, in one call.
func (s Server) fetch(ctx context.Context, paths []string) (Files, error) {
	mark := "<" + rand.Text() + ">"
	command := transport.Script(fetchScript, mark, strconv.Itoa(maxSize+1))
	command.Stdin = strings.NewReader(strings.Join(paths, "\n") + "\n")
	output, err := s.output(ctx, "head", command)
	if err != nil {
		return nil, err
	}

	const fieldsPerFile = 3
	files := Files{}
	for fields := strings.Split(output, mark); len(fields) > fieldsPerFile; fields = fields[fieldsPerFile:] {
		name := fields[0]
		content := fields[1]
		status := fields[2]
		if _, known := files[name]; !known {
			files[name] = fetchedFile(content, status)
		}
	}
	files.listDirectories()
	return files, nil
}

// fetchedFile makes a File of what fetchScript has printed for one path.
func fetchedFile(content, status string) File {
	switch {
	case status == "dir":
		return File{IsDir: true}
	case len(content) > maxSize:
		// The size is checked here, because a file that was cut short may shrink below the limit
		// when it is cleaned.
		return File{Problem: fmt.Sprintf("it is larger than %d MiB", maxSize>>20)}
	case status == "0":
		return File{Text: hideSecrets(textfile.Clean(content))}
	}
	return File{Problem: readProblem(content)}
}

// readProblem returns the cause within the error message of head, which follows the last colon.
func readProblem(message string) string {
	cause := strings.TrimSpace(message[strings.LastIndexByte(message, ':')+1:])
	if strings.EqualFold(cause, "permission denied") {
		return cause + "; let the role's account read it, or give the role sudo: true"
	}
	return cmp.Or(cause, "no reason was given")
}

// listDirectories fills the Entries of each directory with the files that lie in it.
func (f Files) listDirectories() {
	for name, file := range f {
		parent := path.Dir(name)
		if dir := f[parent]; dir.IsDir && !file.IsDir {
			dir.Entries = append(dir.Entries, name)
			f[parent] = dir
		}
	}
	for _, file := range f {
		slices.Sort(file.Entries)
	}
}
