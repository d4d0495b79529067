package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestReinstallTrustsOnlyAnAuthorityThatVouchesForTheNode(t *testing.T) {
	for name, c := range map[string]struct {
		// line takes the place of the authority's, whose key is $1.
		line, refusal string
		flags         []string
	}{
		"signed":               {line: "$0"},
		"signed, old key kept": {line: "$0", flags: []string{"--keep-host-keys"}},
		"unknown authority":    {refusal: "nothing vouches"},
		"for other hosts":      {line: "@cert-authority *.other.test $1", refusal: "nothing vouches"},
		"revoked":              {line: "$0\n@revoked * $1", refusal: "revoked", flags: []string{"--trust-new-key"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, site := simulated(t, clustertest.Options{Nodes: 1, RebootTime: time.Millisecond, SignHostKeys: true})
			file := filepath.Join(site.ConfigDir(), "known_hosts")
			keys, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(file, regexp.MustCompile(`@cert-authority \* (.*)`).ReplaceAll(keys, []byte(c.line)), 0o600))

			out := o.run(append([]string{"provision", "reinstall", "exe1", "-y", "--wait",
				"--wait-timeout=1m", "--set=ssh.connectionAttempts=1"}, c.flags...)...)
			if c.refusal != "" {
				assert.Equal(t, 3, out.code)
				assert.Contains(t, out.stdout+out.stderr, c.refusal)
				assert.Empty(t, site.Host("exe0001").Commands())
				return
			}
			require.Zero(t, out.code, out.stdout+out.stderr)
			_, err = site.Host("exe0001").ReadFile("/home/demo/.netrc")
			assert.NoError(t, err, "the secret")
			o.ok("hostkey", "verify", "exe1")
		})
	}
}
