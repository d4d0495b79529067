package conformance

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/staging"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// onFirstBytes returns a context in which a transfer calls f when it starts to move content.
func (s suite) onFirstBytes(ctx context.Context, f func()) context.Context {
	once := sync.OnceFunc(f)
	ctx, _ = progress.Start(progress.With(ctx, func(e progress.Event) {
		if e.Bytes > 0 {
			once()
		}
	}), progress.Info{})
	return ctx
}

func (s suite) download(d transport.Download) (transport.Transfer, error) {
	return s.client(nil).Download(s.Context(), node, d)
}

// slowPort passes on what a client sends at no more than 64 KiB in 50 ms.
func (s suite) slowPort() int {
	return s.listen(func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", "127.0.0.1:22")
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for err == nil {
			_, err = io.CopyN(server, client, 64<<10)
			time.Sleep(50 * time.Millisecond)
		}
	})
}

func TestLabCopyLosesNothing(t *testing.T) {
	onBoth(t, nil, cases{
		"a file with other hard links is refused, unless written in place": func(s suite) {
			s.writable("dest")
			s.sh("echo older >dest/a; chown lab:4242 dest/a; ln dest/a dest/b; echo new >new")
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest/a")}
			for _, u.Compare = range []bool{true, false} {
				_, err := s.upload(s.Context(), node, u)
				assert.Equal(s, &transport.HardLinkError{Path: u.Dest}, err)
			}
			assert.Equal(s, "older\na\nb", s.sh("cat dest/a; ls -A dest"))
			u.InPlace = true
			s.uploads(node, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 4})
			assert.Equal(s, "new", s.sh("cat dest/b"))
			u.InPlace = false
			s.uploads(node, u, transport.Transfer{Files: 1})

			s.sh("echo local >here; ln here there")
			d := transport.Download{Sources: from(u.Dest), Dest: s.path("here")}
			_, err := s.download(d)
			assert.Equal(s, &transport.HardLinkError{Path: d.Dest}, err)
			assert.Equal(s, "local", s.sh("cat here"))
			d.InPlace = true
			_, err = s.download(d)
			require.NoError(s, err)
			assert.Equal(s, "new", s.sh("cat there"))
		},
		"two files that a link on the host makes one are refused": func(s suite) {
			s.writable("dest")
			s.sh("mkdir tree; echo a >tree/a; echo b >tree/b; ln -s a dest/b")
			_, err := s.upload(s.Context(), node, transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true})
			assert.ErrorContains(s, err, "makes both")
			assert.Equal(s, "b", s.sh("ls -A dest"))
		},
		"a source that is written to meanwhile is not installed": func(s suite) {
			s.sh("head -c 3000000 /dev/zero >new; touch -d yesterday new")
			ctx := s.onFirstBytes(s.Context(), func() { s.sh("echo x | dd of=new conv=notrunc") })
			_, err := s.upload(ctx, node, transport.Upload{Sources: from("new"), Dest: s.writable("dest")})
			assert.ErrorContains(s, err, "changed while it was sent")
			assert.Empty(s, s.sh("ls -A dest"))
		},
		"an interrupt lets a write in place finish": func(s suite) {
			s.writable("dest")
			s.sh("echo old >dest/file; chown lab dest/file; head -c 3000000 /dev/urandom >new")
			ctx, cancel := context.WithCancel(s.Context())
			defer cancel()
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest/file"), InPlace: true}
			_, err := s.upload(s.onFirstBytes(ctx, cancel), node, u)
			assert.Equal(s, fault.Interrupted, fault.Of(err))
			s.sh("cmp new dest/file")
		},
		"the next copy removes leftovers, and nothing that is in use": func(s suite) {
			inUse := staging.NewName()
			defer staging.Release(inUse)
			machine := strings.Split(inUse, "-")[1]
			const elsewhere = ".clusterctl-000000000000-1-"
			kept := []string{elsewhere + "RECENTLY", inUse, ".clusterctl-" + machine + "-1-LIVESTIL", ".clusterctl-settings"}
			ended := ".clusterctl-" + machine + "-" + s.sh("echo $$") + "-ENDEDNOW"
			old := elsewhere + "LONGSINC .clusterctl-OLDRELEASE22 .clusterctl-settings"
			s.sh(fmt.Sprintf(`mkdir dest out; echo new >new; cd dest; mkdir -p %[1]s %[2]s/sub %[3]s; touch -d '2 days ago' %[3]s
				mkdir %[4]s; touch %[4]s/part; touch -d '2 days ago' %[4]s; chown -R lab .
				cd ../out; touch %[1]s %[2]s; touch -d '2 days ago' %[3]s`, strings.Join(kept, " "), ended, old, elsewhere+"WRITTENT"))
			kept = append(kept, "new")

			before := s.sh("ls -A dest out")
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest"), Compare: true}
			s.uploads(node, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 4})
			d := transport.Download{Sources: from(s.path("new")), Dest: s.path("out"), Compare: true}
			_, err := s.download(d)
			require.NoError(s, err)
			assert.Equal(s, before, s.sh("ls -A dest out"), "a comparison removes nothing")

			u.Compare = false
			s.uploads(node, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 4})
			assert.ElementsMatch(s, append(kept, elsewhere+"WRITTENT"), strings.Fields(s.sh("ls -A dest")))
			d.Compare = false
			_, err = s.download(d)
			require.NoError(s, err)
			assert.ElementsMatch(s, kept, strings.Fields(s.sh("ls -A out")))
		},
		"nodes that share a directory all succeed": func(s suite) {
			s.sh("mkdir -p tree/sub; echo a >tree/sub/a; chmod 555 tree/sub")
			for dest, copied := range map[string]string{s.writable("home"): "home/tree", s.writable("apps") + "/v2": "apps/v2"} {
				send, err := s.client(nil).Uploader(s.Context(), transport.Upload{
					Sources:   from(s.path("tree")),
					Dest:      dest,
					Recursive: true,
				})
				require.NoError(s, err)
				// The second node overtakes the first, and the third comes late.
				overtake := func() {
					_, err := send(s.Context(), transport.Target{Name: "exe0002"})
					assert.NoError(s, err)
				}
				_, err = send(s.onFirstBytes(s.Context(), overtake), node)
				require.NoError(s, err)
				done, err := send(s.Context(), transport.Target{Name: "exe0003"})
				require.NoError(s, err)
				assert.Zero(s, done.Changed)
				s.sh("diff -r tree " + copied)
			}
			assert.Empty(s, s.sh("find . -name '.clusterctl-*'"))
		},
		"a file is flushed before it is renamed": func(s suite) {
			log := s.writable("log") + "/sftp"
			sv := s.sshd("ForceCommand /usr/lib/openssh/sftp-server -e -l VERBOSE 2>" + log)
			s.sh("echo new >new")
			u := transport.Upload{Sources: from("new"), Dest: s.writable("dest")}
			s.uploads(onPort(sv.port), u, transport.Transfer{Files: 1, Changed: 1, Bytes: 4})
			assert.Regexp(s, `(?s)fsync "[^"]*/0".*posix-rename.*fsync "[^"]*/dest/"`, read(s, log))
		},
		"a download keeps the links that stay inside, and names what it leaves out": func(s suite) {
			s.sh(`mkdir -p d/v2/lib outside; echo a >d/v2/a; cd d; ln -s v2 current; ln -s "$PWD/v2" v2/lib/absolute
				ln -s gone dangling; ln -s current/lib/.. winding; ln -s v2/a file`)
			d := transport.Download{Sources: from(s.path("d")), Dest: s.path("out") + "/", Recursive: true}
			_, err := s.download(d)
			require.NoError(s, err)
			const links = "find out -type l -printf '%P %l\n' | sort"
			const kept = "d/current v2\nd/dangling gone\nd/v2/lib/absolute ..\nd/winding v2"
			assert.Equal(s, kept, s.sh(links))
			assert.Equal(s, "a\na", s.sh("cat out/d/current/a out/d/file"))
			done, err := s.download(d)
			require.NoError(s, err)
			assert.Zero(s, done.Changed)

			s.sh("cd d; ln -s ../outside up; ln -s /etc far; ln -s . self; ln -s self/.. sly; mkfifo pipe; echo b >b")
			_, err = s.download(d)
			assert.Equal(s, fault.Failed, fault.Of(err))
			for _, name := range []string{"d/up", "d/far", "d/sly", "d/pipe"} {
				assert.ErrorContains(s, err, name)
			}
			assert.Equal(s, "b\n"+kept, s.sh("cat out/d/b; rm out/d/self; "+links))

			s.sh("rm d/current; mkdir d/current; echo other >d/current/a")
			_, err = s.download(d)
			assert.ErrorContains(s, err, "in the way")
			assert.Equal(s, "a", s.sh("cat out/d/v2/a"))
		},
		"a copy ends when it stalls, not when it is long": func(s suite) {
			require.NoError(s, os.WriteFile(s.path("new"), make([]byte, 8<<20), 0o644))
			u := transport.Upload{Sources: from("new"), Dest: s.writable("dest"), StallTimeout: 5 * time.Second}
			r := s.relay()
			var stalls sync.WaitGroup
			defer stalls.Wait()
			frozen := transport.Upload{Sources: from(s.path("new")), Dest: s.writable("frozen"), StallTimeout: time.Second}
			ctx := s.onFirstBytes(s.Context(), func() { r.frozen.Store(true) })
			send, err := s.client(nil).Uploader(ctx, frozen)
			require.NoError(s, err)
			stalls.Go(func() {
				_, err := send(ctx, onPort(r.port))
				assert.ErrorContains(s, err, "stalled")
				assert.Equal(s, fault.Unreachable, fault.Of(err))
				assert.NoFileExists(s, s.path("frozen/new"))
			})
			s.uploads(onPort(s.slowPort()), u, transport.Transfer{Files: 1, Changed: 1, Bytes: 8 << 20})
		},
	})
}
