package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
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

func (e examination) agent(ctx context.Context) Check {
	const name = "ssh agent"
	socket := e.getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return passed(name, "none; key files are used")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var keys []*agent.Key
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		keys, err = agent.NewClient(conn).List()
	}
	switch {
	case err != nil:
		return warned(name, "does not answer: "+err.Error(), `run: eval "$(ssh-agent)" && ssh-add`)
	case len(keys) == 0:
		return warned(name, "holds no key", "run: ssh-add")
	}
	return passed(name, "holds %d of your keys", len(keys))
}

// transports has one check for all hosts that get the same transport for the same
// reason. Each kind of node that ssh_config tells apart is found that way too.
func (e examination) transports() (report Report, needsProgram bool) {
	c := e.cluster
	type way struct {
		transport       sshclient.Transport
		reason, problem string
	}
	var ways []way
	roles := map[way][]string{}
	nodes := map[way]map[string]bool{}
	wayOf := func(t transport.Target) way {
		var w way
		var err error
		w.transport, w.reason, err = c.SSH().TransportFor(t)
		if err != nil {
			w.problem = err.Error()
		}
		if nodes[w] == nil {
			ways = append(ways, w)
			nodes[w] = map[string]bool{}
		}
		return w
	}
	for _, role := range c.Roles() {
		if t, err := c.Role(role); err == nil && role != config.LocalRole {
			w := wayOf(t)
			roles[w] = append(roles[w], role)
		}
	}
	for node := range c.Nodes().All() {
		nodes[wayOf(c.Target(node, cluster.Access{}))][node] = true
	}
	if len(ways) == 0 {
		roles[wayOf(c.Target("host", cluster.Access{}))] = []string{"hosts in general"}
	}
	for _, w := range ways {
		hosts := roles[w]
		if len(nodes[w]) > 0 {
			hosts = append(hosts, c.Nodes().Filter(func(node string) bool { return nodes[w][node] }).String())
		}
		const name = "ssh transport"
		if w.problem != "" {
			report = append(report, failed(name, strings.Join(hosts, ", ")+": "+w.problem, "correct that in the ssh settings, or in the files of ssh.include"))
			continue
		}
		why := "nothing calls for OpenSSH"
		if w.reason != "" {
			why = "because of " + w.reason
		}
		report = append(report, passed(name, "%s (%s) for %s", w.transport, why, strings.Join(hosts, ", ")))
		needsProgram = needsProgram || w.transport == sshclient.OpenSSH
	}
	return report, needsProgram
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

var sopsVersion = regexp.MustCompile(`(?m)^sops v?((\d+)\.(\d+)\.\d+)`)

func (e examination) sops(ctx context.Context, need requirement) Check {
	const name = "sops"
	fix := "install sops 3.10.0 or later, or point " + need.Setting + " at one"
	// Without the flag sops goes online. Releases that lack it are too old anyway.
	command := transport.Command{Argv: []string{need.Name, "--version", "--disable-version-check"}, Timeout: patience}
	out, err := transport.Output(ctx, e.cluster.Runner(), e.here(), need.Name, command)
	found := sopsVersion.FindStringSubmatch(string(out))
	if found == nil {
		return failed(name, cmp.Or(err, fmt.Errorf("%s does not name its version", need.Name)).Error(), fix)
	}
	major, _ := strconv.Atoi(found[2])
	minor, _ := strconv.Atoi(found[3])
	switch version := found[1]; {
	case major < 3 || major == 3 && minor < 10:
		return failed(name, "version "+version+" is too old", fix)
	case version == "3.13.2":
		return warned(name, "version 3.13.2 reports MAC mismatches in sound files", "install sops 3.13.3 or later")
	default:
		return passed(name, "version %s", version)
	}
}

// here is this machine, without the sudo that the role local may have.
func (e examination) here() transport.Target {
	t, _ := e.cluster.Role(config.LocalRole) // it always exists
	t.Sudo = nil
	return t
}
