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

// KnownHostsSetting is the line that has ssh read host keys from a file.
func KnownHostsSetting(path string) string {
	return "UserKnownHostsFile " + QuoteValue(strings.ReplaceAll(path, "%", "%%"))
}

// inWholeSeconds rounds up the times that we allow to be fractions, and ssh does not.
func inWholeSeconds(line string) string {
	keyword, value, _ := strings.Cut(line, " ")
	if d, err := time.ParseDuration(value); err == nil && value != "0" {
		return keyword + " " + strconv.Itoa(int(math.Ceil(d.Seconds())))
	}
	return line
}

// config writes the configuration and returns its path. If previewDir is not empty
// nothing is written, and the path is the one that it would have there.
func (p *Program) config(hops []transport.Target, first []string, previewDir string) (string, error) {
	if err := p.checkIncludes(); err != nil {
		return "", err
	}
	place := p.write
	if previewDir != "" {
		place = func(f generated) (string, error) { return f.in(previewDir), nil }
	}
	if keys := p.plainKeys.of(p.Resolver.SiteKeys); keys.name != "" {
		path, err := place(keys)
		if err != nil {
			return "", err
		}
		first = append(first, KnownHostsSetting(path))
	}
	return place(generate("config", p.configText(hops, first)))
}

// newerKeywords are those that we write and an older ssh does not know.
var newerKeywords = []string{
	"KnownHostsCommand", "GSSAPIKeyExchange", "RemoteCommand", "SessionType", "StdinNull", "ForkAfterAuthentication",
}

// overFiles win over the included files.
var overFiles = []string{
	// No key is accepted silently. A person who is there may be asked about an unknown one.
	"StrictHostKeyChecking ask",
	"NoHostAuthenticationForLocalhost no",
	// A command must run, get its stdin and be waited for. Flags such as -N still win.
	"SessionType default",
	"StdinNull no",
	"ForkAfterAuthentication no",
}

// configText puts the site's settings first and the included files after them.
// Hops get blocks of their own, for an ssh that makes the jumps itself.
func (p *Program) configText(hops []transport.Target, first []string) string {
	ignored := slices.Concat(newerKeywords, p.Resolver.IgnoredKeywords())
	lines := []string{"# Written by clusterctl, which makes it again when needed.", "IgnoreUnknown " + strings.Join(ignored, ",")}
	for _, hop := range hops {
		lines = slices.Concat(lines, []string{"Host " + hop.Hostname()}, route.Lines(hop.Options))
	}
	lines = slices.Concat(lines, []string{"Host *"}, first, p.Resolver.Settings, overFiles)
	for i, line := range lines {
		lines[i] = inWholeSeconds(line)
	}
	for _, path := range p.Resolver.Include {
		lines = append(lines, "Include "+QuoteValue(path))
	}
	return strings.Join(lines, "\n") + "\n"
}

// A generated file is named by its digest, so that processes share it with no lock.
type generated struct{ name, text string }

func generate(kind, text string) generated {
	return generated{name: kind + "-" + digest(text), text: text}
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (f generated) in(stateDir string) string { return filepath.Join(stateDir, "ssh", f.name) }

func (p *Program) write(f generated) (string, error) {
	dir, err := p.stateDir()
	if err != nil {
		return "", err
	}
	path := f.in(dir)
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
