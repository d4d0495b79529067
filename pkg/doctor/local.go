package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// patience bounds each wait for a program or an agent that should answer at once.
const patience = 20 * time.Second

// localChecks are for the kinds of need that the probe of a role does not know.
var localChecks = map[needKind]func(examination, context.Context, requirement) Check{
	needTrustFile:  examination.file,
	needSecretFile: examination.file,
	needAgeFile:    examination.ageFile,
	needVariable:   examination.variable,
	needSops:       examination.sops,
}

// places names the directories of the files.
func places(files []string) string {
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, filepath.Dir(file))
	}
	return strings.Join(slices.Compact(dirs), ", ")
}

// stateDirectory only warns, since commands go on without one.
func stateDirectory(dir string) Check {
	const name, loss = "state directory", ", so there is no audit log and no @last"
	if dir == "" {
		return warned(name, "there is none"+loss, "set HOME or XDG_STATE_HOME")
	}
	existing := dir
	info, err := os.Stat(existing)
	for err != nil && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	if err != nil || !info.IsDir() || unix.Access(existing, unix.W_OK|unix.X_OK) != nil {
		return warned(name, dir+" cannot be written"+loss, "make "+existing+" a directory that you can write, or set XDG_STATE_HOME")
	}
	return passed(name, "%s", dir)
}

func (examination) file(_ context.Context, need requirement) Check {
	path := need.Name
	info, err := os.Stat(path)
	if err == nil {
		err = unix.Access(path, unix.R_OK)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && need.Setting == "ssh.knownHostsFile":
		return failed(need.Setting, path+" does not exist, so no host is trusted", "fetch the keys with clusterctl hostkey refresh, or correct "+need.Setting)
	case errors.Is(err, fs.ErrNotExist):
		return failed(need.Setting, path+" does not exist", "put the file there, or correct "+need.Setting)
	case err != nil || info.IsDir():
		return failed(need.Setting, path+" cannot be read as a file", "make it a file that you can read, or correct "+need.Setting)
	case need.Kind == needSecretFile && info.Mode()&0o077 != 0:
		return failed(need.Setting, fmt.Sprintf("%s is open to others (mode %04o)", path, info.Mode().Perm()), "run: "+transport.Quote("chmod", "600", path))
	case info.Mode()&0o002 != 0:
		return failed(need.Setting, path+" can be written by anyone", "run: "+transport.Quote("chmod", "o-w", path))
	}
	return passed(need.Setting, "%s", path)
}

func (examination) ageFile(ctx context.Context, need requirement) Check {
	if err := secrets.CheckAge(ctx, need.Name); err != nil {
		return failed(need.Setting, err.Error(), "put the encrypted file there, or correct "+need.Setting)
	}
	return passed(need.Setting, "%s", need.Name)
}

// variable only warns, since it may be set just for the commands that use it.
func (e examination) variable(_ context.Context, need requirement) Check {
	if e.getenv(need.Name) == "" {
		return warned(need.Setting, need.Name+" is not set", "export "+need.Name+" before a command that needs this password")
	}
	return passed(need.Setting, "%s is set", need.Name)
}

// here is this machine, without the sudo that the role local may have.
func (e examination) here() transport.Target {
	t, _ := e.cluster.Role(config.LocalRole) // it always exists
	t.Sudo = nil
	return t
}
