package upload

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

//go:embed receive.sh
var receive string

// The exit statuses with which receive.sh names a cause.
const (
	exitHardLink   = 3 // the last line of its stderr is the file's path
	exitNotRenamed = 4
)

// ReceiverError returns the error of a receiver that ended with this exit status
// and this last line on its stderr.
func ReceiverError(exit int, lastLine string) error {
	switch exit {
	case exitHardLink:
		return &transport.HardLinkError{Path: lastLine}
	case exitNotRenamed:
		return fault.Mark(errors.New(lastLine), transport.ErrNotRenamed)
	}
	return errors.New(lastLine)
}

// Probe returns a command that prints something if the destination is a directory.
func (s *Sources) Probe() []string {
	const script = `case $1 in '~' | '~/'*) set -- ".${1#?}" ;; esac; [ ! -d "$1" ] || echo directory`
	return transport.Script(script, s.Request.Dest).Argv
}

// Receiver returns the command that reads the stream from its stdin. With destIsNew,
// the only source becomes the destination even if that has appeared since the [Sources.Probe].
func (s *Sources) Receiver(destIsNew bool) []string {
	u := s.Request
	mode := ""
	if u.Mode != nil {
		mode = octal(*u.Mode)
	}
	user, group, _ := strings.Cut(u.Owner, ":")
	args := []string{ // in the order in which receive.sh takes them
		u.Dest,
		strconv.Itoa(len(s.Roots)),
		scriptSwitch(u.Compare),
		scriptSwitch(u.InPlace),
		mode,
		user,
		group,
		scriptSwitch(destIsNew),
		scriptSwitch(u.Diff),
	}
	return transport.Script(staging.Script+receive, args...).Argv
}

// scriptSwitch returns the argument for a switch of receive.sh, which is empty if it is off.
func scriptSwitch(on bool) string {
	if on {
		return "1"
	}
	return ""
}

// WriteStream writes a line for each directory, link and file, parents first. A file's
// content follows its line, unless the upload only compares.
func (s *Sources) WriteStream(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for _, e := range s.entries() {
		if err := s.write(out, e.source, escaped(e.top)+" "+escaped(e.below)); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "end")
	return out.Flush()
}

// write writes one source. The place is the end of the source's
// line: the name of its root, a space, and its path below that root.
func (s *Sources) write(out *bufio.Writer, src *Source, place string) error {
	mode := octal(src.Info.Mode().Perm())
	if src.Info.IsDir() {
		fmt.Fprintln(out, "directory", mode, 0, "-", place)
		return nil
	}
	if src.IsLink() {
		fmt.Fprintln(out, "link", mode, 0, escaped(src.Target), place)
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

// escaped returns a name as one word, which printf %b restores.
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

// octal returns a mode as chmod takes it.
func octal(mode fs.FileMode) string {
	bits := uint64(mode.Perm())
	if mode&fs.ModeSetuid != 0 {
		bits |= 0o4000
	}
	if mode&fs.ModeSetgid != 0 {
		bits |= 0o2000
	}
	if mode&fs.ModeSticky != 0 {
		bits |= 0o1000
	}
	return strconv.FormatUint(bits, 8)
}
