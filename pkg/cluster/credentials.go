package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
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
//
// The password in a file is the first line that is not blank. The password from a
// program is the first line. Errors are of class [fault.Usage], or [fault.Interrupted].
// A source with {name} in it is refused, since only a node's BMC gives it a meaning.
func (c *Cluster) Credential(ctx context.Context, name string) (username string, password secrets.Value, err error) {
	if c.settings.Credentials[name].Password.DiffersByNode() {
		err := usagef("the credential %s has {name} in its source, and so serves only for the BMCs of nodes", name)
		return "", secrets.Value{}, err
	}
	return c.nodeCredential(ctx, name, "")
}

// CredentialNames lists the site's credentials, in order.
func (c *Cluster) CredentialNames() []string { return slices.Sorted(maps.Keys(c.settings.Credentials)) }

func (c *Cluster) credentialNamed(name string) (config.Credential, error) {
	credential, ok := c.settings.Credentials[name]
	if !ok {
		return credential, usagef("there is no credential %q; add it under credentials in the Site document", name)
	}
	return credential, nil
}

// nodeCredential is [Cluster.Credential] with the node in place of {name}.
func (c *Cluster) nodeCredential(ctx context.Context, name, node string) (username string, password secrets.Value, err error) {
	credential, err := c.credentialNamed(name)
	if err != nil {
		return "", secrets.Value{}, err
	}
	key := name
	if credential.Password.DiffersByNode() {
		key += "\x00" + node
		credential.Password = credential.Password.ForNode(node)
	}
	password, err = c.passwords.Get(ctx, key, func(ctx context.Context) (secrets.Value, error) {
		return c.checkedPassword(ctx, name, credential)
	})
	return credential.Username, password, err
}

// ConfirmPassword asks a second time for a password that is typed at a prompt, and fails if
// the two differ. It is for a password that is about to be set. Other sources pass unasked.
func (c *Cluster) ConfirmPassword(ctx context.Context, name string) error {
	if !c.settings.Credentials[name].Password.Prompt {
		return nil
	}
	username, first, err := c.Credential(ctx, name)
	if err != nil {
		return err
	}
	second, err := c.askForPassword(ctx, name+", again", username)
	if err != nil {
		return fault.Wrap(max(fault.Usage, fault.Of(err)), err)
	}
	if first.Reveal() != second.Reveal() {
		return usagef("nothing was sent: the two passwords that were typed for %s differ", name)
	}
	return nil
}

// checkedPassword reads a password, and refuses an empty one.
func (c *Cluster) checkedPassword(ctx context.Context, name string, from config.Credential) (secrets.Value, error) {
	text, source, err := c.readPassword(ctx, name, from)
	if err == nil && text == "" {
		err = fmt.Errorf("%s gave an empty password", source)
	}
	if err != nil {
		class := max(fault.Usage, fault.Of(err))
		return secrets.Value{}, fault.Errorf(class, "the credential %s: %w", name, err)
	}
	if strings.TrimSpace(text) != text { // it may be meant, but BMCs lock accounts
		c.options.Note("the password from " + source + " begins or ends with white space, which is sent as part of it")
	}
	return secrets.New(text), nil
}

// readPassword returns a password, and the name of its source for messages.
func (c *Cluster) readPassword(
	ctx context.Context, name string, credential config.Credential,
) (password, source string, err error) {
	from := credential.Password
	switch {
	case from.FromEnv != "":
		value := c.options.getenv(from.FromEnv)
		if value == "" {
			return "", "", fmt.Errorf("the variable %s is not set; export the password in it", from.FromEnv)
		}
		return value, from.FromEnv, nil
	case from.File != "":
		text, err := stalled.Read(ctx, from.File, textfile.ReadFile)
		return firstFilledLine(text), from.File, err
	case from.AgeFile != "":
		plain, err := c.keyring.Decrypt(ctx, from.AgeFile)
		return firstFilledLine(plain.Reveal()), from.AgeFile, err
	case len(from.Command) > 0:
		line, err := c.passwordFromProgram(ctx, from.Command)
		return line, from.Command[0], err
	case from.SecretRef != nil:
		secret := SecretSource{Document: from.SecretRef.Name, Key: from.SecretRef.Key}
		plain, err := c.decrypt(ctx, secret)
		return firstFilledLine(plain.Reveal()), secret.String(), err
	default:
		answer, err := c.askForPassword(ctx, name, credential.Username)
		return answer.Reveal(), "the prompt", err
	}
}

func (c *Cluster) askForPassword(ctx context.Context, name, username string) (secrets.Value, error) {
	if c.options.Prompt == nil {
		return secrets.Value{}, errors.New("its password is to be asked for, and there is no terminal; " +
			"use fromEnv, file, ageFile, secretRef or command")
	}
	label := "Password for " + name
	if username != "" {
		label += " (" + username + ")"
	}
	return c.options.Prompt(ctx, label+":")
}

// firstFilledLine returns the first line that is not blank, with its spaces.
func firstFilledLine(text string) string {
	for line := range strings.SplitSeq(textfile.Clean(text), "\n") {
		if strings.TrimSpace(line) != "" {
			return line
		}
	}
	return ""
}

// passwordFromProgram runs a program and returns the first line that it prints, even
// a blank one: in a password store, what follows that line is notes.
//
// The program stays in this session, since it may have to ask on the terminal, as gpg
// does. Only a restricted cluster keeps the terminal from it.
func (c *Cluster) passwordFromProgram(ctx context.Context, argv []string) (string, error) {
	if c.options.LoopbackOnly {
		return "", errors.New("a simulated cluster runs nothing on this machine")
	}
	resume := progress.Suspend(ctx)
	defer resume()

	// The shell only searches the PATH of Options.Env; the arguments stay as they are.
	shellArgs := append([]string{"-c", `exec "$@"`, "sh"}, argv...)
	var stdout, stderr headBuffer
	cmd := exec.CommandContext(ctx, "/bin/sh", shellArgs...)
	cmd.Env = c.options.childEnv()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: c.options.Restricted}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an agent that it started may keep the pipes open
	err := cmd.Run()

	password, _, _ := strings.Cut(textfile.Clean(stdout.kept.String()), "\n")
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return password, nil
	}
	return "", fmt.Errorf("%s failed (%w): %s", argv[0], err, failureReason(stderr.kept.String(), password))
}

// failureReason returns the last line of a program's stderr, with the password hidden.
func failureReason(stderr, password string) string {
	said := strings.TrimSpace(stderr)
	if said == "" {
		return "it gave no reason"
	}
	if password != "" {
		hidden := secrets.Value{}.String()
		said = strings.ReplaceAll(said, password, hidden)
	}
	startOfLastLine := strings.LastIndexByte(said, '\n') + 1
	return said[startOfLastLine:]
}

// A headBuffer keeps the start of what a program prints, and drops the rest.
type headBuffer struct{ kept bytes.Buffer }

func (b *headBuffer) Write(p []byte) (int, error) {
	const limit = 64 << 10
	room := limit - b.kept.Len()
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}
