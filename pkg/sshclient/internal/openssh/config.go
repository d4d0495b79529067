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
	"time"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// QuoteValue quotes a path or pattern for ssh_config.
func QuoteValue(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// KnownHostsSetting returns the line that has ssh read host keys from a file.
func KnownHostsSetting(path string) string {
	return "UserKnownHostsFile " + QuoteValue(strings.ReplaceAll(path, "%", "%%"))
}

// inWholeSeconds rounds up the time in a line of ssh_config, since ssh takes no fraction of a second.
func inWholeSeconds(line string) string {
	keyword, value, _ := strings.Cut(line, " ")
	if d, err := time.ParseDuration(value); err == nil && value != "0" {
		return keyword + " " + strconv.Itoa(int(math.Ceil(d.Seconds())))
	}
	return line
}

// A storeFunc returns the path of a generated file. It writes the file, except in a dry run.
type storeFunc func(generatedFile) (path string, err error)

// config generates the configuration for ssh and returns its path. The lines of first
// win over all other settings, except those of the hops.
func (p *Program) config(hops []transport.Target, first []string, store storeFunc) (string, error) {
	if err := p.checkIncludes(); err != nil {
		return "", err
	}
	if keys := p.plainKeys.of(p.Resolver.SiteKeys); keys.name != "" {
		path, err := store(keys)
		if err != nil {
			return "", err
		}
		first = append(first, KnownHostsSetting(path))
	}
	return store(generate("config", p.configText(hops, first)))
}

// newerKeywords are in the generated configuration, but unknown to an older ssh.
var newerKeywords = []string{
	"KnownHostsCommand", "GSSAPIKeyExchange", "RemoteCommand", "SessionType", "StdinNull", "ForkAfterAuthentication",
}

// overFiles are the settings that win over the included files.
var overFiles = []string{
	// No key is accepted silently. A person who is there may be asked about an unknown one.
	"StrictHostKeyChecking ask",
	"NoHostAuthenticationForLocalhost no",
	// A command must run, get its stdin and be waited for. Flags such as -N still win.
	"SessionType default",
	"StdinNull no",
	"ForkAfterAuthentication no",
}

// configText returns the configuration, with the site's settings first and the included
// files after them. Hops get blocks of their own, for an ssh that makes the jumps itself.
func (p *Program) configText(hops []transport.Target, first []string) string {
	ignored := slices.Concat(newerKeywords, p.Resolver.IgnoredKeywords())
	lines := []string{
		"# Written by clusterctl, which makes it again when needed.",
		"IgnoreUnknown " + strings.Join(ignored, ","),
	}
	for _, hop := range hops {
		lines = append(lines, "Host "+hop.Hostname())
		lines = append(lines, route.Lines(hop.Options)...)
	}
	lines = append(lines, "Host *")
	lines = slices.Concat(lines, first, p.Resolver.Settings, overFiles)
	for i, line := range lines {
		lines[i] = inWholeSeconds(line)
	}
	for _, path := range p.Resolver.Include {
		lines = append(lines, "Include "+QuoteValue(path))
	}
	return strings.Join(lines, "\n") + "\n"
}

// A generatedFile is a file for ssh. It is named by its digest, so that processes share it with no lock.
type generatedFile struct {
	name string
	text string
}

func generate(kind, text string) generatedFile {
	return generatedFile{name: kind + "-" + digest(text), text: text}
}

func (f generatedFile) pathIn(stateDir string) string { return filepath.Join(stateDir, "ssh", f.name) }

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// write makes sure that the file is in the state directory, and returns its path.
func (p *Program) write(f generatedFile) (string, error) {
	dir, err := p.stateDir()
	if err != nil {
		return "", err
	}
	path := f.pathIn(dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.written[path] {
		return path, nil
	}
	if old, _ := os.ReadFile(path); string(old) != f.text {
		if err := statefile.MakeDir(filepath.Dir(path)); err != nil {
			return "", err
		}
		if err := statefile.Replace(path, []byte(f.text), 0o600); err != nil {
			return "", err
		}
	}
	if p.written == nil {
		p.written = map[string]bool{}
	}
	p.written[path] = true
	return path, nil
}

// checkIncludes refuses ssh_config files that the ssh program would misread. Only a
// success is remembered, so that a program that runs for long sees a corrected file.
func (p *Program) checkIncludes() error {
	if p.includesPassed.Load() {
		return nil
	}
	if err := p.Resolver.Load(); err != nil {
		return err
	}
	if err := checkPlain(p.Resolver.FilesRead()); err != nil {
		return err
	}
	if err := p.Resolver.CheckForProgram(); err != nil {
		return err
	}
	p.includesPassed.Store(true)
	return nil
}
