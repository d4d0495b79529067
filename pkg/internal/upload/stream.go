package upload

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

//go:embed receive.sh
var receive string

// HardLinkExit is the receiver's status for a file that has other hard links.
// The last line of its stderr is then the file's path.
const HardLinkExit = 3

// Probe returns a command that prints something if the destination is a directory.
func (s *Sources) Probe() []string {
	const script = `case $1 in '~' | '~/'*) set -- ".${1#?}" ;; esac; [ ! -d "$1" ] || echo directory`
	return transport.Script(script, s.Request.Dest).Argv
}

// Receiver returns the command that reads the stream from its stdin. With destIsNew,
// the only source becomes the destination even if that has appeared since the [Sources.Probe].
func (s *Sources) Receiver(destIsNew bool) []string {
	flag := func(set bool) string { return map[bool]string{true: "1"}[set] }
	u := s.Request
	mode := ""
	if u.Mode != nil {
		mode = octal(*u.Mode)
	}
	user, group, _ := strings.Cut(u.Owner, ":")
	args := []string{u.Dest, strconv.Itoa(len(s.Roots)), flag(u.Compare), flag(u.InPlace), mode, user, group, flag(destIsNew)}
	return transport.Script(staging.Script+receive, args...).Argv
}

// ReadReceipt reads what the receiver printed.
func ReadReceipt(text string) (done transport.Transfer, err error) {
	if _, err := fmt.Sscanf(text, "%d %d %d\n", &done.Files, &done.Changed, &done.Bytes); err != nil {
		return done, fmt.Errorf("the host did not say what it did: %w", err)
	}
	return done, nil
}

// WriteStream writes a line for each directory and file, parents first. A file's
// content follows its line, unless the upload only compares.
func (s *Sources) WriteStream(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for _, root := range s.Roots {
		if err := s.write(out, root, escaped(root.Name)+" "); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "end")
	return out.Flush()
}

func (s *Sources) write(out *bufio.Writer, src *Source, place string) error {
	mode := octal(src.Info.Mode().Perm())
	if src.Info.IsDir() {
		fmt.Fprintln(out, "directory", mode, 0, "-", place)
		for _, child := range src.Children {
			if err := s.write(out, child, place+"/"+escaped(child.Name)); err != nil {
				return err
			}
		}
		return nil
	}
	digest, err := src.Digest()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "file", mode, src.Info.Size(), digest, place)
	if s.Request.Compare {
		return nil
	}
	file, err := os.Open(src.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyN(out, file, src.Info.Size()); err != nil {
		return fmt.Errorf("sending %s: %w", src.Path, err)
	}
	return nil
}

// escaped is one word, which printf %b restores.
func escaped(name string) string {
	var word strings.Builder
	for _, c := range []byte(name) {
		if c <= ' ' || c > '~' || c == '\\' {
			fmt.Fprintf(&word, `\0%03o`, c)
		} else {
			word.WriteByte(c)
		}
	}
	return word.String()
}

func octal(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	for special, bit := range map[fs.FileMode]uint64{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&special != 0 {
			bits |= bit
		}
	}
	return strconv.FormatUint(bits, 8)
}
