package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// Credential returns the account of that name in the site's credentials. Its
// password is looked up once. After a failure the next call tries again, except
// within [secrets.ShareFailures].
// Of a file the first line that is not blank counts, and of a program's output the
// first. Errors are of class [fault.Usage], or [fault.Interrupted].
func (c *Cluster) Credential(ctx context.Context, name string) (username string, password secrets.Value, err error) {
	credential, ok := c.settings.Credentials[name]
	if !ok {
		return "", password, fault.Errorf(fault.Usage, "there is no credential %q; add it under credentials in the Site document", name)
	}
	password, err = c.passwords.Get(ctx, name, func(ctx context.Context) (secrets.Value, error) {
		text, source, err := c.lookUpPassword(ctx, name, credential)
		if err == nil && text == "" {
			err = fmt.Errorf("%s gave an empty password", source)
		}
		if err != nil {
			return secrets.Value{}, fault.Errorf(max(fault.Usage, fault.Of(err)), "the credential %s: %w", name, err)
		}
		if strings.TrimSpace(text) != text { // it may be meant, but BMCs lock accounts
			c.options.Note(fmt.Sprintf("the password from %s begins or ends with white space, which is sent as part of it", source))
		}
		return secrets.New(text), nil
	})
	return credential.Username, password, err
}

func (c *Cluster) lookUpPassword(ctx context.Context, name string, credential config.Credential) (text, source string, err error) {
	switch from := credential.Password; {
	case from.FromEnv != "":
		if text = c.options.getenv(from.FromEnv); text == "" {
			err = fmt.Errorf("the variable %s is not set; export the password in it", from.FromEnv)
		}
		return text, from.FromEnv, err
	case from.File != "":
		text, err = stalled.Read(ctx, from.File, textfile.ReadFile)
		return passwordIn(text), from.File, err
	case from.AgeFile != "":
		plain, err := c.keyring.Decrypt(ctx, from.AgeFile)
		return passwordIn(plain.Reveal()), from.AgeFile, err
	case len(from.Command) > 0:
		text, err = c.passwordFromProgram(ctx, from.Command)
		return text, from.Command[0], err
	case from.SecretRef != nil:
		source := SecretSource{Document: from.SecretRef.Name, Key: from.SecretRef.Key}
		plain, err := c.decrypt(ctx, source)
		return passwordIn(plain.Reveal()), source.String(), err
	case c.options.Prompt == nil:
		return "", "", errors.New("its password is to be asked for, and there is no terminal; use fromEnv, file, ageFile, secretRef or command")
	default:
		label := "Password for " + name
		if credential.Username != "" {
			label += " (" + credential.Username + ")"
		}
		answer, err := c.options.Prompt(ctx, label+":")
		return answer.Reveal(), "the prompt", err
	}
}

func passwordIn(file string) string {
	for line := range strings.SplitSeq(textfile.Clean(file), "\n") {
		if strings.TrimSpace(line) != "" {
			return line
		}
	}
	return ""
}

// passwordFromProgram leaves the program in this session, since it may have to ask
// on the terminal, as gpg does.
func (c *Cluster) passwordFromProgram(ctx context.Context, argv []string) (string, error) {
	if c.options.LoopbackOnly {
		return "", errors.New("a simulated cluster runs nothing on this machine")
	}
	defer progress.Suspend(ctx)()
	// The shell only searches the PATH of Options.Env; the arguments stay as they are.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, argv...)...)
	var stdout, stderr headBuffer
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{}, c.options.Env...), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: c.options.Restricted}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an agent that it started may keep the pipes open
	err := cmd.Run()
	// Even if it is blank: what follows it in a password store is notes.
	password, _, _ := strings.Cut(textfile.Clean(stdout.kept.String()), "\n")
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return password, nil
	}
	said := strings.TrimSpace(stderr.kept.String())
	if password != "" {
		said = strings.ReplaceAll(said, password, secrets.Value{}.String())
	}
	return "", fmt.Errorf("%s failed (%w): %s", argv[0], err, cmp.Or(said[strings.LastIndexByte(said, '\n')+1:], "it gave no reason"))
}

// headBuffer keeps the start of what a program prints.
type headBuffer struct{ kept bytes.Buffer }

func (b *headBuffer) Write(p []byte) (int, error) {
	const limit = 64 << 10
	b.kept.Write(p[:min(len(p), limit-b.kept.Len())])
	return len(p), nil
}
