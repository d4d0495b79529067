package clustershell

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func TestWithoutGroupsConfOneFlatFileCounts(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"system/groups.d/local.cfg": "compute: example1\ngpu: example2\n",
		"system/groups.d/a.yaml":    "racks: {r1: n1}",
		"user/groups":               "compute: exe[1-4]\n",
		"user/groups.d/local.cfg":   "compute: example3\n",
	})
	groups, err := ReadInstalled([]string{dir + "/system", dir + "/absent", dir + "/user"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"local", "racks"}, groups.Sources)
	nodes, err := groups.Members(t.Context(), groups.Default, "compute")
	require.NoError(t, err)
	assert.Equal(t, "exe[1-4]", nodes.String())
	_, err = groups.Members(t.Context(), groups.Default, "gpu")
	assert.ErrorIs(t, err, nodeset.ErrUnknownGroup)
}

func TestDirsComeInClusterShellsOrder(t *testing.T) {
	venv := writeFiles(t, map[string]string{"bin/nodeset": "", "pyvenv.cfg": ""})
	venv, err := filepath.EvalSymlinks(venv)
	require.NoError(t, err)
	env := map[string]string{"HOME": "/h", "PATH": "/absent:" + venv + "/bin", "CLUSTERSHELL_CFGDIR": "/own"}
	assert.Equal(t,
		[]string{"/etc/clustershell", "/h/.local/etc/clustershell", venv + "/etc/clustershell", "/h/.config/clustershell", "/own"},
		Dirs(func(name string) string { return env[name] }))
}

func TestClushConf(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"system/clush.conf":  "[Main]\nssh_user: a\nssh_path: /bin/ssh\nconfdir: $CFGDIR/d\nscp_options: -p\n",
		".clush.conf":        "[Main]\nssh_path: /opt/ssh\nssh_options: -4\n",
		"user/clush.conf":    "[Main]\nssh_options: -o 'A b' -i \"x\\\"y\" a\\ b\n  -S%%h ''\n",
		"user/d/main.conf":   "[Main]\nssh_user: b\n",
		"user/d/mode.conf":   "[mode:sudo]\nssh_user: c\ncommand_prefix: sudo\n",
		"system/d/main.conf": "[Main]\ncommand_prefix: unread\n",
	})
	clush, err := ReadClush([]string{dir + "/system", dir + "/user"}, dir)
	require.NoError(t, err)
	assert.Equal(t, Clush{
		User:        Words{[]string{"b"}, dir + "/user/d/main.conf"},
		Program:     Words{[]string{"/opt/ssh"}, dir + "/.clush.conf"},
		Options:     Words{[]string{"-o", "A b", "-i", `x"y`, "a b", "-S%h", ""}, dir + "/user/clush.conf"},
		CopyOptions: Words{[]string{"-p"}, dir + "/system/clush.conf"},
	}, clush)

	for text, cause := range map[string]string{
		"ssh_user: a":                      "clush.conf:1: write OPTION: VALUE",
		"[Main]\nssh_user: a\nSSH_USER: b": "clush.conf:3: ssh_user is set twice",
		"[Main]\nssh_options: -o 'A":       "ends within quotes",
		"[Main]\nssh_user: %(other)s":      "write its value out",
	} {
		_, err := ReadClush([]string{writeFiles(t, map[string]string{"clush.conf": text})}, "")
		assert.ErrorContains(t, err, cause)
	}
}
