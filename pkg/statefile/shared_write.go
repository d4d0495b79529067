package statefile

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/pkg/internal/account"
)

// AppendSuffix ends the name of each file that [Shared.Append] writes.
const AppendSuffix = ".jsonl"

// Append adds lines to the file that this account has in the directory for this machine, and
// waits until they are on the disk. No other machine writes that file, since appending from
// two is not atomic on NFS. A reader merges all files that [Shared.List] returns, and passes
// over a line that a crash or a full disk has left unfinished.
func (s *Shared) Append(ctx context.Context, lines ...[]byte) error {
	data := append(bytes.Join(lines, []byte{'\n'}), '\n')
	return s.write(ctx, func(dir openDir) error {
		file, err := dir.openOwnFile()
		if err != nil {
			return err
		}
		// One machine's appends are atomic without the lock. It only guards against two machines
		// that are clones, so a file system without locks, or a reader that holds one, stops nothing.
		_ = (&Log{file: file}).lock()
		if endsWithinLine(file) {
			data = append([]byte{'\n'}, data...)
		}
		_, err = file.Write(data)
		return errors.Join(err, file.Sync(), file.Close())
	})
}

// write calls a function with the open directory, which is made if need be.
func (s *Shared) write(ctx context.Context, write func(openDir) error) error {
	return s.top.run(ctx, func() error {
		dir, err := s.open(forWriting)
		if err != nil {
			return err
		}
		defer dir.Close()
		return write(dir)
	})
}

// writerName tells this account on this machine from every other writer. Two machines may
// have one host name, so the name also has a hash of the machine's id.
var writerName = sync.OnceValue(func() string {
	host, _ := os.Hostname()                       // the hash is enough without it
	machineID, _ := os.ReadFile("/etc/machine-id") // not every system has one
	hash := sha256.Sum256(fmt.Appendf(machineID, "clusterctl %d", os.Geteuid()))
	return fmt.Sprintf("%s@%s-%.4x", url.PathEscape(account.UserName(os.Geteuid())), url.PathEscape(host), hash)
})

// openOwnFile opens this writer's file for appending. If something else has taken the file's
// name, such as a link or another account's file, the writer takes the next name.
func (d openDir) openOwnFile() (*os.File, error) {
	const (
		flags    = os.O_RDWR | os.O_APPEND
		maxNames = 100
	)
	name := writerName() + AppendSuffix
	for number := 2; number <= maxNames; number++ {
		stat, err := d.lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			file, createErr := d.create(name, flags)
			if !errors.Is(createErr, fs.ErrExist) {
				return file, createErr
			}
			stat, err = d.lstat(name) // another process of this writer was quicker
		}
		if err != nil {
			return nil, err
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFREG && int(stat.Uid) == os.Geteuid() && stat.Nlink == 1 && stat.Mode&0o022 == 0 {
			return d.reopenOwnFile(name, flags)
		}
		name = fmt.Sprintf("%s.%d%s", writerName(), number, AppendSuffix)
	}
	return nil, fmt.Errorf("%s: the names for this account's file are all taken by others", d.Name())
}

// reopenOwnFile opens a file that was this writer's a moment ago, and makes sure that it still is.
func (d openDir) reopenOwnFile(name string, flags int) (*os.File, error) {
	file, err := d.openAt(name, flags)
	if err != nil {
		return nil, err
	}
	info, err := statAuthentic(file)
	if err == nil && (ownerOf(info) != os.Geteuid() || !hasOneName(info)) {
		err = fmt.Errorf("%s was replaced while it was being opened", file.Name())
	}
	if err == nil {
		err = d.share(file, info, sharedFileMode)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Create makes a file with all its content in one step. If the name is taken, the error is
// [fs.ErrExist]. Of several callers, on any machines, exactly one succeeds.
func (s *Shared) Create(ctx context.Context, name string, data []byte) error {
	return s.put(ctx, name, data, openDir.link)
}

// Replace makes data the content of a file in one step, whoever wrote the old one. The file
// is then this account's. Of several callers the last one wins.
func (s *Shared) Replace(ctx context.Context, name string, data []byte) error {
	return s.put(ctx, name, data, openDir.rename)
}

// put writes a temporary file, and lets publish give it the name.
func (s *Shared) put(ctx context.Context, name string, data []byte, publish func(d openDir, temp, name string) error) error {
	if err := checkName(name); err != nil {
		return err
	}
	data = bytes.Clone(data) // the write may outlast this call
	return s.write(ctx, func(dir openDir) error {
		file, temp, err := dir.writeTemporary(data)
		if err != nil {
			return err
		}
		err = file.Close()
		if err == nil {
			err = publish(dir, temp, name)
		}
		_ = dir.remove(temp) // after a rename it is gone already
		return err
	})
}

// writeTemporary puts data on the disk under a name that [Shared.List] leaves out.
func (d openDir) writeTemporary(data []byte) (file *os.File, name string, err error) {
	name = ".tmp-" + rand.Text()
	file, err = d.create(name, os.O_RDWR)
	if err != nil {
		return nil, "", err
	}
	if err := writeDurably(file, data, 0); err != nil {
		_ = file.Close()
		return nil, "", errors.Join(err, d.remove(name))
	}
	return file, name, nil
}

// link gives a temporary file a second name, unless that is taken.
func (d openDir) link(temp, name string) error {
	if err := unix.Linkat(d.fd(), temp, d.fd(), name, 0); err != nil {
		// If the answer of an NFS server is lost, the repeated request fails on the link that
		// the first has made.
		mine, mineErr := d.lstat(temp)
		named, namedErr := d.lstat(name)
		if mineErr != nil || namedErr != nil || mine.Ino != named.Ino {
			return d.pathError("create", name, err)
		}
	}
	_ = d.Sync() // some network file systems refuse it, and need none
	return nil
}

func (d openDir) rename(temp, name string) error {
	return d.pathError("replace", name, unix.Renameat(d.fd(), temp, d.fd(), name))
}

// Remove deletes a file, whoever wrote it. A missing one gives [fs.ErrNotExist].
func (s *Shared) Remove(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.top.run(ctx, func() error {
		dir, err := s.open(forReading)
		if err != nil {
			return err
		}
		defer dir.Close()
		return dir.remove(name)
	})
}
