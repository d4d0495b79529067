package conformance

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (s suite) upload(ctx context.Context, t transport.Target, u transport.Upload) (transport.Transfer, error) {
	for i, source := range u.Sources {
		if !strings.HasPrefix(source, "/") {
			u.Sources[i] = s.dir + "/" + source
		}
	}
	send, err := s.client(nil).Uploader(ctx, u)
	require.NoError(s, err)
	return send(ctx, t)
}

func (s suite) uploads(t transport.Target, u transport.Upload, want transport.Transfer) {
	s.Helper()
	done, err := s.upload(s.Context(), t, u)
	require.NoError(s, err)
	done.Changes = nil
	assert.Equal(s, want, done)
}

func from(sources ...string) []string { return sources }

func TestLabCopy(t *testing.T) {
	onBoth(t, addAccounts, cases{
		"a tree is sent once, with its modes": func(s suite) {
			dest := s.writable("dest")
			s.sh(`mkdir -p tree/sub tree/empty; echo a >tree/a; head -c 3000000 /dev/urandom >tree/sub/big; : >tree/none
				echo odd >'tree/-a b\c'; chmod 750 tree/a tree/empty; chmod 444 tree/none; chmod 555 tree/sub`)
			u := transport.Upload{Sources: from("tree"), Dest: dest, Recursive: true, Compare: true}
			s.uploads(node, u, transport.Transfer{Files: 4, Changed: 7, Bytes: 3000006})
			assert.Empty(s, s.sh("ls -A dest"))
			u.Compare = false
			s.uploads(node, u, transport.Transfer{Files: 4, Changed: 7, Bytes: 3000006})
			s.sh("diff -r tree dest/tree")
			assert.Equal(s, s.sh("find tree -printf '%p %m\n' | sort"), s.sh("cd dest; find * .[!.]* -printf '%p %m\n' 2>/dev/null | sort"))
			s.uploads(node, u, transport.Transfer{Files: 4})
			s.sh("echo b >tree/a")
			s.uploads(node, u, transport.Transfer{Files: 4, Changed: 1, Bytes: 2})
			s.sh("diff -r tree dest/tree")
		},
		"a replaced file keeps its link, owner, mode and ACL": func(s suite) {
			s.sh(`mkdir dest real; echo old >real/file; chown 77:78 real/file; chmod 2750 real/file; setfacl -m u:99:r real/file
				ln -s ../real/file dest/link; echo newer >new`)
			before := s.sh("getfacl -n real/file")
			target := transport.Target{Name: "exe0001", Sudo: &transport.Sudo{}}
			s.uploads(target, transport.Upload{
				Sources: from("new"),
				Dest:    s.path("dest/link"),
			}, transport.Transfer{Files: 1, Changed: 1, Bytes: 6})
			assert.Equal(s, before, s.sh("getfacl -n real/file"))
			assert.Equal(s, "newer\n../real/file\nfile", s.sh("cat real/file; readlink dest/link; ls -A real"))
		},
		"a file whose owner cannot be kept is untouched, unless written in place": func(s suite) {
			s.writable("dest")
			s.sh("echo old >dest/file; chmod 666 dest/file; echo newer >new")
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest/file")}
			_, err := s.upload(s.Context(), node, u)
			assert.ErrorIs(s, err, transport.ErrOwnerNotKept)
			assert.Equal(s, fault.Failed, fault.Of(err))
			assert.Equal(s, "old\nfile", s.sh("cat dest/file; ls -A dest"))
			u.InPlace = true
			s.uploads(node, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 6})
			assert.Equal(s, "newer\nroot 666", s.sh("cat dest/file; stat -c '%U %a' dest/file"))
		},
		"mode and owner, under sudo with a password": func(s suite) {
			s.sh(`printf 'ends in \036' >new; mkdir dest`)
			target := transport.Target{
				Name: "exe0001",
				User: "typist",
				Sudo: &transport.Sudo{Ask: func(context.Context) (string, error) { return password, nil }},
			}
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest") + "/", Mode: new(fs.FileMode(0o640)), Owner: "lab:daemon"}
			s.uploads(target, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 9})
			assert.Equal(s, "lab daemon 640", s.sh("stat -c '%U %G %a' dest/new"))
			u.Mode = new(fs.FileMode(0o600))
			s.uploads(target, u, transport.Transfer{Files: 1, Changed: 1})
			s.uploads(target, u, transport.Transfer{Files: 1})
			_, err := s.client(nil).Download(s.Context(), target, transport.Download{
				Sources: from(s.path("dest/new")),
				Dest:    s.path("back"),
			})
			require.NoError(s, err)
			s.sh("cmp new back")
		},
		"a transfer that is cut or interrupted leaves the old file": func(s suite) {
			s.writable("dest")
			s.sh("echo old >dest/file; chown lab dest/file; head -c 40000000 /dev/zero >new")
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest/file")}
			ctx, cancel := context.WithCancel(s.Context())
			ctx, _ = progress.Start(progress.With(ctx, func(e progress.Event) {
				if e.Bytes > 0 {
					cancel()
				}
			}), progress.Info{})
			_, err := s.upload(ctx, node, u)
			assert.Equal(s, fault.Interrupted, fault.Of(err))
			assert.Equal(s, "old\nfile", s.sh("cat dest/file; ls -A dest"))

			r := s.relay()
			r.cutAfter.Store(1_000_000)
			_, err = s.upload(s.Context(), onPort(r.port), u)
			assert.Equal(s, fault.Unreachable, fault.Of(err), err)
			assert.Equal(s, "old", s.sh("cat dest/file"))
		},
		"refusals": func(s suite) {
			s.sh("echo a >a; echo b >b; mkdir roots")
			refusals := map[string]string{
				s.path("roots"):    "permission denied",
				s.path("no/where"): "no such file",
				"/dev/null":        "another kind",
			}
			for dest, text := range refusals {
				_, err := s.upload(s.Context(), node, transport.Upload{Sources: from("a"), Dest: dest})
				assert.ErrorContains(s, err, text)
				assert.Equal(s, fault.Failed, fault.Of(err))
			}
			_, err := s.upload(s.Context(), node, transport.Upload{Sources: from("a", "b"), Dest: "~/missing"})
			assert.ErrorContains(s, err, "not a directory")
		},
		"downloads": func(s suite) {
			s.sh(`mkdir -p logs/old; echo a >logs/a.log; echo b >logs/b.log; echo c >logs/old/c; echo h >logs/.hidden.log
				chmod 755 logs/a.log; ln -s . logs/loop`)
			c := s.client(nil)
			fetch := func(d transport.Download) transport.Transfer {
				done, err := c.Download(s.Context(), node, d)
				require.NoError(s, err)
				return done
			}
			some := transport.Download{Sources: from(s.path("logs/*.log"), "/proc/version"), Dest: s.path("some") + "/", Compare: true}
			assert.Equal(s, 3, fetch(some).Changed)
			assert.NoDirExists(s, s.path("some"))
			some.Compare = false
			assert.Equal(s, 3, fetch(some).Changed)
			assert.Zero(s, fetch(some).Changed)
			assert.Equal(s, "a.log\nb.log\nversion\n755", s.sh("ls -A some; stat -c %a some/a.log; cmp some/version /proc/version"))
			fetch(transport.Download{Sources: from(s.path("logs")), Dest: s.path("all"), Recursive: true})
			assert.Equal(s, ".hidden.log a.log b.log old/c", s.sh("find all -type f -printf '%P\n' | LC_ALL=C sort | xargs"))

			s.sh("mkdir -p trap/logs outside; ln -s ../../outside trap/logs/old")
			_, err := c.Download(s.Context(), node, transport.Download{
				Sources:   from(s.path("logs")),
				Dest:      s.path("trap"),
				Recursive: true,
			})
			assert.Error(s, err)
			assert.Empty(s, s.sh("ls -A outside"))
		},
	})
}
