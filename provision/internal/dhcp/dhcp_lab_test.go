package dhcp

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// serverCheck runs a server's own check of a file, where there is no network.
func serverCheck(t *testing.T, format Format, file string) (string, error) {
	argv := map[Format][]string{ISC: {"dhcpd", "-t", "-cf"}, Kea: {"kea-dhcp4", "-t"}, Dnsmasq: {"dnsmasq", "--test", "-C"}}[format]
	cmd := exec.CommandContext(t.Context(), "unshare", append(append([]string{"--net"}, argv...), filepath.Base(file))...)
	cmd.Dir = filepath.Dir(file)
	cmd.Env = append(os.Environ(), "KEA_LOCKFILE_DIR=none")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestLabTheServersAgreeOnWhatIsValid(t *testing.T) {
	lab.Require(t, "unshare", "dhcpd", "kea-dhcp4", "dnsmasq")
	for format, root := range samples {
		output, err := serverCheck(t, format, path.Join("testdata", root))
		assert.NoError(t, err, output)
	}
	file := filepath.Join(t.TempDir(), "server.conf")
	for text := range unusual {
		require.NoError(t, os.WriteFile(file, []byte(text+"\n"), 0o644))
		output, err := serverCheck(t, ISC, file)
		assert.NoError(t, err, "%s\n%s", text, output)
	}
	for text := range broken {
		require.NoError(t, os.WriteFile(file, []byte(text+"\n"), 0o644))
		output, err := serverCheck(t, detectFormat(text), file)
		assert.Error(t, err, "%s\n%s", text, output)
	}
}
