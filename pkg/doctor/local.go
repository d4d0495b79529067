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

// answerTimeout bounds each wait for a program or an agent that should answer at once.
const answerTimeout = 20 * time.Second

// localChecks has the checks for the kinds of need that exist only on this machine.
// probeScript looks for the other kinds.
var localChecks = map[needKind]func(checker, context.Context, requirement) Check{
	needTrustFile:  checker.file,
	needSecretFile: checker.file,
	needAgeFile:    checker.ageFile,
	needVariable:   checker.variable,
	needSops:       checker.sops,
}

// directoriesOf lists the directories that the files are in.
func directoriesOf(files []string) string {
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, filepath.Dir(file))
	}
	return strings.Join(slices.Compact(dirs), ", ")
}

// stateDirectory checks that the directory can be written, or else created. It only warns,
// since commands work without a state directory.
func stateDirectory(dir string) Check {
	const name = "state directory"
	const loss = ", so there is no audit log and no @last"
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
		fix := "make " + existing + " a directory that you can write, or set XDG_STATE_HOME"
		return warned(name, dir+" cannot be written"+loss, fix)
	}
	return passed(name, "%s", dir)
}

// file checks that a file can be read, and that its mode protects it.
func (checker) file(_ context.Context, need requirement) Check {
	path := need.Name
	setting := need.Setting
	info, err := os.Stat(path)
	if err == nil {
		err = unix.Access(path, unix.R_OK)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && setting == "ssh.knownHostsFile":
		fix := "fetch the keys with clusterctl hostkey refresh, or correct " + setting
		return failed(setting, path+" does not exist, so no host is trusted", fix)
	case errors.Is(err, fs.ErrNotExist):
		return failed(setting, path+" does not exist", "put the file there, or correct "+setting)
	case err != nil || info.IsDir():
		return failed(setting, path+" cannot be read as a file", "make it a file that you can read, or correct "+setting)
	case need.Kind == needSecretFile && info.Mode()&0o077 != 0:
		detail := fmt.Sprintf("%s is open to others (mode %04o)", path, info.Mode().Perm())
		return failed(setting, detail, "run: "+transport.Quote("chmod", "600", path))
	case info.Mode()&0o002 != 0:
		return failed(setting, path+" can be written by anyone", "run: "+transport.Quote("chmod", "o-w", path))
	}
	return passed(setting, "%s", path)
}

// ageFile checks that a file is encrypted with age. It decrypts nothing.
func (checker) ageFile(ctx context.Context, need requirement) Check {
	if err := secrets.CheckAge(ctx, need.Name); err != nil {
		return failed(need.Setting, err.Error(), "put the encrypted file there, or correct "+need.Setting)
	}
	return passed(need.Setting, "%s", need.Name)
}

// variable checks that an environment variable is set. It only warns, since the operator
// may set the variable just for the commands that use it.
func (k checker) variable(_ context.Context, need requirement) Check {
	if k.getenv(need.Name) == "" {
		fix := "export " + need.Name + " before a command that needs this password"
		return warned(need.Setting, need.Name+" is not set", fix)
	}
	return passed(need.Setting, "%s is set", need.Name)
}

// localPrograms looks for the needs of this machine that take a shell to find.
func (k checker) localPrograms(ctx context.Context, needs []requirement) Report {
	if len(needs) == 0 {
		return nil
	}
	_, report, err := k.probe(ctx, k.here(), needs)
	if err != nil {
		return Report{failed("programs", err.Error(), "put the directories of sh and env on PATH")}
	}
	return report
}

// here returns this machine as a target, without the sudo that the role local may have.
func (k checker) here() transport.Target {
	t, _ := k.cluster.Role(config.LocalRole) // it always exists
	t.Sudo = nil
	return t
}
