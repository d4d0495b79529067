// Package openssh reaches hosts through the ssh program.
package openssh

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Program is the ssh program with a site's settings. It is safe for concurrent use.
type Program struct {
	Binary   string
	Resolver *route.Resolver
	// StateDir returns where generated files are kept; nil uses a temporary directory.
	StateDir func() (string, error)
	// MayAsk lets ssh prompt on the terminal when it logs in to a shared host.
	MayAsk bool

	mu      sync.Mutex
	scratch string // for sockets and logs
	written map[string]bool
	masters map[string]*master
}

// QuoteValue quotes a path or pattern for ssh_config.
func QuoteValue(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// inWholeSeconds rounds up the times that we allow to be fractions, and ssh does not.
func inWholeSeconds(line string) string {
	keyword, value, _ := strings.Cut(line, " ")
	if d, err := time.ParseDuration(value); err == nil && value != "0" {
		return keyword + " " + strconv.Itoa(int(math.Ceil(d.Seconds())))
	}
	return line
}

// configText puts the site's settings first and the included files after them.
// Hops get blocks of their own, for an ssh that makes the jumps itself.
func (p *Program) configText(hops []transport.Target) string {
	ignored := append([]string{"KnownHostsCommand", "GSSAPIKeyExchange", "RemoteCommand"}, p.Resolver.IgnoredKeywords...)
	lines := []string{"# Written by clusterctl, which makes it again when needed.", "IgnoreUnknown " + strings.Join(ignored, ",")}
	for _, hop := range hops {
		lines = slices.Concat(lines, []string{"Host " + hop.Hostname()}, route.Lines(hop.Options))
	}
	// Where a person is there to answer, ssh may ask about an unknown key of the user's own files.
	lines = slices.Concat(lines, []string{"Host *"}, p.Resolver.Settings, []string{"StrictHostKeyChecking ask"})
	for i, line := range lines {
		lines[i] = inWholeSeconds(line)
	}
	for _, path := range p.Resolver.Include {
		lines = append(lines, "Include "+QuoteValue(path))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (p *Program) scratchDir() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.scratch != "" {
		return p.scratch, nil
	}
	// The path of a socket must be short, which that of TMPDIR often is not.
	dir, err := os.MkdirTemp("/tmp", "clusterctl-")
	if err != nil {
		dir, err = os.MkdirTemp("", "clusterctl-")
	}
	p.scratch = dir
	return dir, err
}

func (p *Program) stateDir() (string, error) {
	if p.StateDir == nil {
		return p.scratchDir()
	}
	return p.StateDir()
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func configPath(dir, text string) string { return filepath.Join(dir, "ssh", "config-"+digest(text)) }

func (p *Program) writeConfig(text string) (string, error) {
	dir, err := p.stateDir()
	if err != nil {
		return "", err
	}
	path := configPath(dir, text)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.written[path] {
		return path, nil
	}
	if old, _ := os.ReadFile(path); string(old) != text {
		if err := statefile.MakeDir(filepath.Dir(path)); err != nil {
			return "", err
		}
		if err := statefile.Replace(path, []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	if p.written == nil {
		p.written = map[string]bool{}
	}
	p.written[path] = true
	return path, nil
}

func targetFlags(t transport.Target) []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	for _, line := range route.Lines(t.Options) {
		if !strings.HasPrefix(line, persistKeyword+" ") {
			args = append(args, "-o", inWholeSeconds(line))
		}
	}
	return args
}

// Standalone returns ssh with its flags for the target, short of the host name,
// for a process that is on its own. If previewDir is not empty the configuration
// is not written, and its path is the one that it would have there.
func (p *Program) Standalone(t transport.Target, previewDir string) ([]string, error) {
	if err := p.Resolver.Load(); err != nil {
		return nil, err
	}
	text := p.configText(t.Via)
	path := configPath(previewDir, text)
	if previewDir == "" {
		var err error
		if path, err = p.writeConfig(text); err != nil {
			return nil, err
		}
	}
	args := append([]string{p.Binary, "-F", path}, targetFlags(t)...)
	var jumps []string
	for _, hop := range t.Via {
		jump := hop.Hostname()
		if strings.Contains(jump, ":") {
			jump = "[" + jump + "]"
		}
		if hop.User != "" {
			jump = hop.User + "@" + jump
		}
		if hop.Port != 0 {
			jump += ":" + strconv.Itoa(hop.Port)
		}
		jumps = append(jumps, jump)
	}
	if len(jumps) > 0 {
		args = append(args, "-J", strings.Join(jumps, ","))
	}
	return args, nil
}
