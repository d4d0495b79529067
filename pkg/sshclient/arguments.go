package sshclient

import (
	"os"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// valueFlags are the flags of ssh that give a keyword its value.
var valueFlags = map[byte]string{
	'B': "BindInterface",
	'b': "BindAddress",
	'c': "Ciphers",
	'e': "EscapeChar",
	'I': "PKCS11Provider",
	'i': "IdentityFile",
	'J': "ProxyJump",
	'l': "User",
	'm': "MACs",
	'P': "Tag",
	'p': "Port",
	'S': "ControlPath",
}

// switchFlags are the flags of ssh that take no value, with the settings that they
// stand for. Flags about the terminal, X11 and ssh's own messages stand for none.
var switchFlags = map[byte][]string{
	'4': {"AddressFamily inet"},
	'6': {"AddressFamily inet6"},
	'A': {"ForwardAgent yes"},
	'a': {"ForwardAgent no"},
	'C': {"Compression yes"},
	'K': {"GSSAPIAuthentication yes", "GSSAPIDelegateCredentials yes"},
	'k': {"GSSAPIDelegateCredentials no"},
	'2': nil, 'n': nil, 'q': nil, 'T': nil, 't': nil, 'v': nil, 'X': nil, 'x': nil, 'Y': nil, 'y': nil,
}

// A commandLine is [Options.Arguments], parsed.
type commandLine struct {
	pinned     bool     // a site's file alone decides which host keys are trusted
	settings   []string // lines of ssh_config, in the order given
	configFile string   // the value of -F
}

// CheckArguments reports why [New] would refuse these as [Options.Arguments], so
// that the caller can say where they came from.
func CheckArguments(arguments []string) error {
	var c commandLine
	return c.parse(arguments)
}

// UserInArguments returns the account that valid [Options.Arguments] name, or nothing.
func UserInArguments(arguments []string) string {
	var c commandLine
	_ = c.parse(arguments) // what precedes a mistake will do
	for _, setting := range c.settings {
		keyword, value := route.SplitSetting(setting)
		if strings.EqualFold(keyword, "User") {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}

// parse adds the arguments to c, up to the first mistake.
func (c *commandLine) parse(arguments []string) error {
	for len(arguments) > 0 {
		word := arguments[0]
		arguments = arguments[1:]
		if len(word) < 2 || word[0] != '-' {
			return fault.Errorf(fault.Usage, "%q is not an option of ssh", word)
		}
		rest := c.addSwitches(word[1:])
		if rest == "" {
			continue
		}
		flag := rest[0]
		value := rest[1:]
		if flag != 'o' && flag != 'F' && valueFlags[flag] == "" {
			return fault.Errorf(fault.Usage, "the ssh option -%c cannot be used to run commands", flag)
		}
		if value == "" && len(arguments) > 0 {
			value = arguments[0]
			arguments = arguments[1:]
		}
		if err := c.addValue(flag, value); err != nil {
			return err
		}
	}
	return nil
}

// addSwitches takes the flags without a value from the start of a group such as
// "qAp22", and returns the rest.
func (c *commandLine) addSwitches(group string) string {
	for group != "" {
		settings, isSwitch := switchFlags[group[0]]
		if !isSwitch {
			break
		}
		c.settings = append(c.settings, settings...)
		group = group[1:]
	}
	return group
}

// addValue adds a flag that takes a value.
func (c *commandLine) addValue(flag byte, value string) error {
	switch {
	case value == "":
		return fault.Errorf(fault.Usage, "the ssh option -%c needs a value", flag)
	case flag == 'F':
		c.configFile = value
		return nil
	case flag == 'o':
		return c.addSetting(route.SplitSetting(value))
	case flag == 'J':
		return c.addSetting("ProxyJump", value) // ssh takes no quotes here
	}
	return c.addSetting(valueFlags[flag], openssh.QuoteValue(value))
}

// addSetting adds a line of ssh_config. It drops a line that would trust more host keys.
func (c *commandLine) addSetting(keyword, value string) error {
	if err := checkSyntax(keyword, value); err != nil {
		return err
	}
	changesPinnedTrust := c.pinned && checkKeepsPinnedTrust(keyword, value) != nil
	if !changesPinnedTrust && !weakensTrust(keyword, value) {
		c.settings = append(c.settings, keyword+" "+value)
	}
	return nil
}

// weakensTrust reports whether a setting is one of those that turn host key checking off.
func weakensTrust(keyword, value string) bool {
	switch strings.ToLower(keyword) {
	case "stricthostkeychecking", "nohostauthenticationforlocalhost":
		return true
	case "userknownhostsfile", "globalknownhostsfile":
		return slices.Contains([]string{os.DevNull, "none"}, strings.Trim(value, `"'`))
	}
	return false
}

// include returns the ssh_config files to read: the file of -F, or else the usual files.
func (c *commandLine) include(usual []string) ([]string, error) {
	switch c.configFile {
	case "":
		return usual, nil
	case "none":
		return nil, nil
	}
	// A missing file of Options.Include is passed over, but ssh insists on this one.
	if _, err := os.Stat(c.configFile); err != nil && !strings.HasPrefix(c.configFile, "~") {
		return nil, fault.Errorf(fault.Usage, "the ssh option -F: %w", err)
	}
	return []string{c.configFile}, nil
}
