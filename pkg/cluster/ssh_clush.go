package cluster

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/clustershell"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// clushSettings are how clush.conf has nodes logged in to. What cannot be followed
// refuses the work that it would affect, so that none is done as another account.
type clushSettings struct {
	user      string
	program   string
	arguments []string

	// loginErr refuses every login.
	loginErr error
	// commandErr refuses a command without sudo.
	commandErr error
	// copyErr refuses a copy.
	copyErr error
}

// readClush takes over clush.conf, unless there is a configuration.
func (c *Cluster) readClush() {
	if c.store.Configured() {
		return
	}
	dirs := clustershell.Dirs(c.options.getenv)
	conf, err := clustershell.ReadClush(dirs, c.options.getenv("HOME"))
	if err == nil {
		c.clush, err = newClushSettings(conf)
	}
	if err != nil {
		c.clush = clushSettings{loginErr: fault.Mark(err, fault.ErrNotSent)}
	}
	if c.settings.Context.User == "" {
		c.settings.Context.User = c.clush.user
	}
}

// newClushSettings returns an error for a setting that keeps any login from being made as clush would.
func newClushSettings(conf clustershell.Clush) (clushSettings, error) {
	var s clushSettings
	if words := conf.Program.Words; len(words) > 0 {
		s.program = words[0]
		s.arguments = words[1:]
		if len(s.arguments) > 0 && filepath.Base(s.program) != "ssh" {
			return s, clushRefusal("ssh_path", conf.Program, "it runs ssh through "+s.program)
		}
		if err := sshclient.CheckArguments(s.arguments); err != nil {
			return s, clushRefusal("ssh_path", conf.Program, err.Error())
		}
	}
	if err := sshclient.CheckArguments(conf.Options.Words); err != nil {
		return s, clushRefusal("ssh_options", conf.Options, err.Error())
	}
	s.arguments = slices.Concat(s.arguments, conf.Options.Words)

	// clush puts ssh_user after the options, and ssh takes the first account it is given.
	s.user = sshclient.UserInArguments(s.arguments)
	if s.user == "" && len(conf.User.Words) > 0 {
		s.user = strings.Join(conf.User.Words, " ")
		if err := transport.CheckUser(s.user); err != nil {
			return s, clushRefusal("ssh_user", conf.User, err.Error())
		}
	}
	if len(conf.CommandPrefix.Words) > 0 {
		const reason = "commands would run without it, perhaps as another account"
		s.commandErr = clushRefusal("command_prefix", conf.CommandPrefix, reason)
	}
	if user := userInCopyOptions(conf.CopyOptions.Words); user != "" && user != s.user {
		s.copyErr = clushRefusal("scp_options", conf.CopyOptions, "it has copies made as "+user+", unlike commands")
	}
	return s, nil
}

// userInCopyOptions returns the account that scp_options name, if any. It looks at -o
// alone, since scp gives the other letters meanings of its own.
func userInCopyOptions(words []string) string {
	var settings []string
	for i, word := range words {
		isValue := i > 0 && words[i-1] == "-o"
		if isValue || strings.HasPrefix(word, "-o") {
			settings = append(settings, word)
		}
	}
	return sshclient.UserInArguments(settings)
}

func clushRefusal(key string, option clustershell.Words, reason string) error {
	err := usagef("%s in %s cannot be followed: %s; move it to a run mode of clush, "+
		"or write a configuration, which replaces clush.conf", key, option.File, reason)
	return fault.Mark(err, fault.ErrNotSent)
}

// applyTo adds the settings to those of the ssh client.
func (s clushSettings) applyTo(o *sshclient.Options) {
	o.Arguments = s.arguments
	if s.loginErr != nil {
		o.Admit = func(transport.Target) error { return s.loginErr }
	}
	binaryIsOverridden := o.Binary != "" && o.Binary != "ssh"
	if s.program == "" || binaryIsOverridden {
		return
	}
	o.Binary = s.program
	// Any program but the system's ssh may log in otherwise than the native transport would.
	if !slices.Contains([]string{"ssh", "/usr/bin/ssh", "/bin/ssh"}, s.program) {
		o.Transport = sshclient.OpenSSH
	}
}
