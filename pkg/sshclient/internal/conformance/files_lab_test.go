package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// A saving is how an editor writes text.
type saving struct {
	save  func(text string) string
	quirk string // what the error names, if the ssh program misreads the file
}

var savings = []saving{
	{func(text string) string { return strings.ReplaceAll(text, "\n", " \r\n\r\n") }, ""},
	{func(text string) string {
		return "\ufeff" + strings.Replace(text, "\n", "\n\ufeff", 1)
	}, "byte order mark"}, // two files joined
	{func(text string) string { return strings.ReplaceAll(text, "\n", "\r") }, "end in CR"},
	{func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }, "UTF-16"},
}

func (s suite) saved(how saving, lines ...string) string {
	path := s.path(fmt.Sprint("saved", serial.Add(1)))
	require.NoError(s, os.WriteFile(path, []byte(how.save(strings.Join(lines, "\n")+"\n")), 0o644))
	return path
}

// readsOrExplains wants a connection, or from the ssh program the reason why there is none.
func (s suite) readsOrExplains(c *sshclient.Client, how saving, path string) {
	s.Helper()
	if s.transport == sshclient.Native || how.quirk == "" {
		s.connects(c, node)
		return
	}
	err := run(s.Context(), c, node, argv("true")).err
	assert.ErrorContains(s, err, path)
	assert.ErrorContains(s, err, how.quirk)
	assert.Equal(s, []any{fault.Usage, fault.ErrNotSent}, []any{fault.Of(err), fault.Delivery(err)})
}

func TestLabFilesAsPeopleSaveThem(t *testing.T) {
	key := "IdentityFile " + lab.Path("id")
	onBoth(t, nil, cases{
		"the site's host keys": func(s suite) {
			for _, how := range savings {
				trusting := func(lines ...string) *sshclient.Client {
					return s.client(func(o *sshclient.Options) { o.KnownHostsFile = s.saved(how, lines...) })
				}
				c := trusting("exe0001 "+s.labKey(), "exe0002 "+s.labKey())
				s.connects(c, node)
				_, err := c.Login(s.Context(), sshclient.Login{Target: node, Argv: []string{"true"}})
				require.NoError(s, err)
				_, err = c.ForgetKeys(s.Context(), node)
				require.NoError(s, err)
				s.refuses(c, node, "not known", fault.ErrTrust)
				s.refuses(trusting("@revoked * "+s.labKey(), "exe0001 "+s.labKey()), node, "revoked", fault.ErrTrust)
			}
		},
		"the user's host keys": func(s suite) {
			for _, how := range savings {
				own := s.saved(how, "exe0002 "+s.labKey(), "exe0001 "+s.labKey())
				s.readsOrExplains(s.configured(func(o *sshclient.Options) {
					o.KnownHostsFile = ""
				}, key, "UserKnownHostsFile "+own), how, own)
			}
		},
		"ssh_config": func(s suite) {
			for _, how := range savings {
				included := s.saved(how, "HOST exe*", "\tidentityfile = "+lab.Path("id"))
				s.readsOrExplains(s.configured(nil, "Include "+included), how, included)
			}
		},
		"a damaged line is reported with its number": func(s suite) {
			var notes []string
			file := s.write("known", "# keys", "exe0002 ssh-ed25519 damaged", "@revoked\u00a0* "+s.labKey(), "exe0001 "+s.labKey())
			s.connects(s.client(func(o *sshclient.Options) {
				o.KnownHostsFile = file
				o.Note = func(note string) { notes = append(notes, note) }
			}), node)
			require.Len(s, notes, 2)
			assert.Contains(s, notes[0], file+":2:")
			assert.Contains(s, notes[1], file+":3:")
		},
		"a host key file that cannot be read": func(s suite) {
			err := run(s.Context(), s.client(func(o *sshclient.Options) {
				o.KnownHostsFile = s.dir
			}), node, argv("true")).err
			assert.ErrorContains(s, err, "is a directory")
		},
	})
}
