package shellcmd_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/shellcmd"
)

// awkward has all that a shell could take for syntax, and would show if it did.
const awkward = `a  b'$(echo ran)'"` + "`echo ran`" + `"; echo ran # \ \$HOME * {name} !x é \`

func fill(argv []string, value string) ([]string, error) {
	template, err := shellcmd.NewTemplate(argv, nil)
	if err != nil {
		return nil, err
	}
	return template.Fill(func(string) string { return value })
}

func TestValuesStayTextInRealShells(t *testing.T) {
	// In the outputs, V stands for the value.
	cases := [][2]string{
		{`p {name} a{name}b {name}{rack}`, `<V><aVb><VV>`},
		{`p '{name}' 'a {name} b' "{name}" "a '{name}' b"`, `<V><a V b><V><a 'V' b>`},
		{`x=1; p "$x{name}" $x{name} "\{name}" "\\{name}" \{name}`, `<1V><1V><\V><\V><{name}>`},
		{`name=n; p ${name} "${name}" {other} '{a,b}' '{attr.}'`, `<n><n><{other}><{a,b}><{attr.}>`},
		{"p a # it's {name}\np {name}", `<a><V>`},
		{`p "$(printf %s {name})" "$(printf %s "{name}")"`, `<V><V>`},
		{`x={name}; p "$x"; for y in {name}; do p "$y"; done`, `<V><V>`},
		{`case {name} in {name}) p same;; esac; case z in {name}) p pattern;; esac`, `<same>`},
		{"x=1; cat <<END\n{name} '{name}' $x{name} \\{name}\nEND", "V 'V' 1V \\V\n"},
		{"cat <<'END'\n$x {name} \\{name}\nEND", "$x V \\V\n"},
		{"cat <<END\n$(printf %s {name})\nEND", "V\n"},
		{`sh -c 'printf "<%s>" "$1"' sh {name}`, `<V>`},
		{`p {name}>/dev/null; i=1; printf '<%s>' $((i + 1)) {name}`, `<2><V>`},
	}
	for _, shell := range [][]string{{"sh"}, {"bash"}, {"busybox", "sh"}} {
		if _, err := exec.LookPath(shell[0]); err != nil {
			continue
		}
		for _, value := range []string{awkward, "2", "*"} {
			var script, want strings.Builder
			script.WriteString(`p() { printf '<%s>' "$@"; }` + "\n")
			for _, c := range cases {
				argv, err := fill([]string{"sh", "-c", c[0]}, value)
				require.NoError(t, err, c[0])
				script.WriteString(argv[2] + "\necho\n")
				want.WriteString(strings.ReplaceAll(c[1], "V", value) + "\n")
			}
			output, err := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", script.String())...).CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Equal(t, want.String(), string(output), shell)
		}
	}
}

func TestOnlyPlainValuesGoWhereNoQuotingIsSafe(t *testing.T) {
	var commands [][]string
	for _, script := range []string{
		`eval echo {name}`, `eval "echo '{name}'"`, `sh -c 'echo {name}'`, `sudo bash -c "echo {name}"`, `trap 'echo {name}' EXIT`,
		`x={name}; eval "echo $x"`, `x={name}; if a; then x=b; fi; eval "$x"`, `for x in {name}; do sh -c "echo $x"; done`,
		`echo echo {name} | sh`, `basename {name} | bash`, "sh <<END\necho {name}\nEND", `. <(echo {name})`,
		"cat >/tmp/f <<'END'\necho {name}\nEND\nsh /tmp/f", `echo {name} >./f; ./f`, `f() { eval "$1"; }; f {name}`,
		`ssh other echo {name}`, `su -c 'echo {name}'`, `echo {name} | at now`, `sbatch --wrap 'echo {name}'`,
		"echo `echo {name}`", `echo ${x:-{name}}`, `echo $'{name}'`, `echo a >&{name}`, `export {name}`, `read {name}`,
		`x={name}; echo $((x + 1))`, `declare -i x; x={name}`, `case $(sh -c 'echo {name}') in a) ;; esac`,
		`awk 'BEGIN { print "{name}" }'`, `sh -c 'eval "$1"' sh {name}`,
		`f() { echo $(($1)); }; f {name}`, `$X -c 'echo {name}'`,
	} {
		commands = append(commands, []string{"sh", "-c", script})
	}
	for _, launcher := range []string{
		"srun sh -c", "csh -c", "sudo -i sh -c", "bash +H -c", "su -c", "watch", "ssh h", "sshpass -e ssh h", "clush -w h",
		"{attr.shell} -c", "ksh93 -c", "python3 -c",
	} {
		commands = append(commands, append(strings.Fields(launcher), "echo {name}"))
	}
	commands = append(commands, shellcmd.File{Text: `eval "$1"`, Args: []string{"{name}"}}.Argv())

	for _, argv := range commands {
		_, err := fill(argv, "exe1")
		require.NoError(t, err, argv)
		_, err = fill(argv, awkward)
		var unsafe *shellcmd.UnsafeValueError
		if assert.ErrorAs(t, err, &unsafe, argv) {
			assert.NotContains(t, err.Error(), "echo ran")
		}
	}
}

func TestTemplateRefusals(t *testing.T) {
	for _, c := range []struct{ script, value, cause string }{
		{`echo $(({name} + 1))`, "x", "no whole number"},
		{`[[ {name} -gt 1 ]]`, "a[$(id)]", "no whole number"},
		{`echo ${x:{name}}`, "x", "no whole number"},
		{"cat <<END\n{name}\nEND", "END", "would end its here-document"},
		{"cat <<-'END'\n\tE{name}\nEND", "ND", "would end its here-document"},
		{"cat <<END\n{name}\nEND", "a\nEND\nid", "control character"},
		{"cat <<{name}\na\n{name}", "a", "fixed name"},
		{`{name}() { :; }`, "a", "fixed name"},
		{`echo "{name}`, "a", "syntax error"},
		{`sh -c 'echo {name}>f'`, "2", "touches"},
		{`sh -c 'echo $x{name}'`, "a", "touches"},
	} {
		_, err := fill([]string{"sh", "-c", c.script}, c.value)
		assert.ErrorContains(t, err, c.cause, c.script)
	}
}

func TestAValueIsNoOptionAndLeadsNoPathElsewhere(t *testing.T) {
	script := func(text string) []string { return []string{"sh", "-c", text} }
	for _, c := range []struct {
		argv  []string
		value string
		cause string // empty if the value passes
	}{
		{[]string{"rm", "{name}"}, "-rf", "as an option"},
		{[]string{"sudo", "--", "ssh", "{name}", "true"}, "-v", "as an option"},
		{script(`x={name}; rm "$x"`), "-rf", "as an option"},
		{script(`sh -c 'rm "$1"' sh {name}`), "-rf", "as an option"},
		{shellcmd.File{Text: "#!/usr/bin/perl", Args: []string{"{name}"}}.Argv(), "--all", "as an option"},
		{[]string{"sudo", "rm", "--", "{name}"}, "-rf", ""},
		{[]string{"tool", "--note={name}"}, "-rf", ""},
		{[]string{"nice", "-n", "{name}", "true"}, "-5", ""},
		{script(`[ -n {name} ] && echo {name}`), "-rf", ""},

		{[]string{"rm", "-r", "/scratch/{name}"}, "../etc", "elsewhere"},
		{[]string{"rm", "-r", "/scratch/{name}"}, "/", "elsewhere"},
		{script(`x={name}; rm -r "/scratch/$x"/*`), ".", "elsewhere"},
		{script(`echo a >/run/{name}`), "a/../../etc/motd", "elsewhere"},
		{script(`cat </run/{name}`), "..", "elsewhere"},
		{[]string{"ls", "/scratch/{name}"}, "a/b..c", ""},
		{[]string{"df", "{name}"}, "/", ""},
	} {
		_, err := fill(c.argv, c.value)
		if c.cause == "" {
			assert.NoError(t, err, c.argv)
		} else {
			assert.ErrorContains(t, err, c.cause, c.argv)
		}
	}
}

func TestTemplateFillsArguments(t *testing.T) {
	for _, c := range []struct {
		argv  []string
		value string
		want  []string
	}{
		{[]string{"echo", "{name}", "${name}", `{"a":{attr.x}}`}, "' $", []string{"echo", "' $", "${name}", `{"a":' $}`}},
		{[]string{"sudo", "bash", "-c", "echo {name}", "{name}"}, "a b", []string{"sudo", "bash", "-c", "echo 'a b'", "a b"}},
		{[]string{"sh", "-c", "echo $(({index} + 1))"}, "08", []string{"sh", "-c", "echo $((8 + 1))"}},
		{
			shellcmd.File{Text: "echo {name}", Args: []string{"{name}"}}.Argv(), "a b",
			shellcmd.File{Text: "echo {name}", Args: []string{"a b"}}.Argv(),
		},
	} {
		got, err := fill(c.argv, c.value)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("echo \"{name}\" $(( {index} )) <<E\n{rack}\nE", awkward)
	f.Fuzz(func(t *testing.T, script, value string) {
		argv, err := fill([]string{"sh", "-c", script}, value)
		if err == nil {
			assert.Len(t, argv, 3)
		}
	})
}

func TestScriptFilesAreSeenInto(t *testing.T) {
	for text, want := range map[string]shellcmd.Power{
		"#!/bin/bash\nset -e\nsystemctl reboot\n":                  shellcmd.Restart,
		"#!/usr/bin/env bash\nsystemctl \"$1\"\n":                  shellcmd.Stop,
		"echo reboot\n# reboot\n":                                  shellcmd.NoEffect,
		"#!/bin/csh -f\nforeach i (a b)\nend\nif ($?X) reboot\n":   shellcmd.Restart,
		"#!/usr/bin/python3\nsubprocess.run(['shutdown', '-r'])\n": shellcmd.Restart,
		"#!/usr/bin/python3\nprint('reboot')\nreboot = 1\n":        shellcmd.NoEffect,
		"#!/usr/bin/perl\n`poweroff`;\n":                           shellcmd.Stop,
	} {
		file := shellcmd.File{Name: "script", Text: text, Args: []string{"poweroff"}}
		assert.Equal(t, want, shellcmd.PowerEffect(file.Argv(), nil), text)
		back, _ := shellcmd.FileOf(file.Argv())
		assert.Equal(t, file, back)
	}
	assert.Equal(t, "tee", shellcmd.StdinWriter(shellcmd.File{Text: "tee /etc/motd"}.Argv()))
	assert.Empty(t, shellcmd.StdinWriter(shellcmd.File{Text: "uptime"}.Argv()))
}

func TestRemotePowerEffect(t *testing.T) {
	for script, want := range map[string]shellcmd.Power{
		"ssh -l root exe1 sudo reboot":                                 shellcmd.Restart,
		"sshpass -f file ssh exe1 reboot":                              shellcmd.Restart,
		"clush -b -w exe1 'sync; reboot'":                              shellcmd.Restart,
		"pdsh -w exe1 poweroff":                                        shellcmd.Stop,
		"pdsh -w reboot uptime":                                        shellcmd.NoEffect,
		"systemctl -H exe1 reboot":                                     shellcmd.Restart,
		"ipmi-power -h bmc1 --off":                                     shellcmd.Stop,
		"pm -c exe1":                                                   shellcmd.Restart,
		"pm -1 exe1":                                                   shellcmd.NoEffect,
		"rpower exe1 boot":                                             shellcmd.Restart,
		"rpower exe1 stat":                                             shellcmd.NoEffect,
		"wwctl power off exe1":                                         shellcmd.Stop,
		"ilorest reboot --url bmc1":                                    shellcmd.Restart,
		"redfishtool -r bmc1 Systems reset ForceOff":                   shellcmd.Stop,
		"redfishtool -r bmc1 Systems reset On":                         shellcmd.NoEffect,
		"curl -d @body bmc1/Chassis.Reset":                             shellcmd.Restart,
		"ssh exe1 uptime":                                              shellcmd.NoEffect,
		"ipmitool -I lanplus -H bmc1 chassis power off":                shellcmd.Stop,
		"ipmitool -H bmc1 power status":                                shellcmd.NoEffect,
		"racadm -r bmc1 serveraction powercycle":                       shellcmd.Restart,
		`curl -d '{"ResetType":"ForceOff"}' bmc1/ComputerSystem.Reset`: shellcmd.Stop,
		`curl -d '{"ResetType":"On"}' bmc1/ComputerSystem.Reset`:       shellcmd.NoEffect,
	} {
		argv := []string{"sh", "-c", script}
		assert.Equal(t, want, shellcmd.RemotePowerEffect(argv, nil), script)
		assert.Equal(t, shellcmd.NoEffect, shellcmd.PowerEffect(argv, nil), script)
	}
}

func ExampleTemplate() {
	template, _ := shellcmd.NewTemplate([]string{"sh", "-c", `echo {attr.note} "{attr.note}"`}, nil)
	argv, _ := template.Fill(func(string) string { return "$(reboot)" })
	fmt.Println(argv[2])
	// Output: echo '$(reboot)' "\$(reboot)"
}
