package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestLabCopyManyFiles(t *testing.T) {
	onBoth(t, nil, cases{
		"each replaced file keeps its own attributes, whatever its name": func(s suite) {
			s.sh(`mkdir tree dest; cd tree
				for name in $(seq 150) - "it's" '$(touch ran)' 'a b\' "$(printf 'line\nbreak\377')"; do
					echo new >"./$name"; echo old >"../dest/$name"
				done
				echo new >0; echo new >added; echo new >alias; cd ../dest; ln -s 7 alias
				chmod 600 ./*3; chmod 2750 ./*4; setfacl -m u:99:r ./*5 ./-; setfattr -n user.kept -v 1 ./*6
				chown -h lab:4242 . ./*; chmod 2750 ./*4`)
			const attributes = "cd dest; getfacl -n -- [!0a]* 'a b\\'; getfattr -d -- [!0a]*"
			before := s.sh(attributes)
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true}
			s.uploads(node, u, transport.Transfer{Files: 158, Changed: 158, Bytes: 4 * 158})
			assert.Equal(s, before, s.sh(attributes))
			s.sh("diff -r tree dest")
		},
		"a host that allows few open files gets and gives them all": func(s suite) {
			s.sh("mkdir tree; head -c 2000 /dev/urandom | split -b 10 - tree/")
			target := onPort(s.sshd("ForceCommand ulimit -n 48; exec /usr/lib/openssh/sftp-server").port)
			u := transport.Upload{Sources: from("tree"), Dest: s.writable("dest"), Recursive: true}
			s.uploads(target, u, transport.Transfer{Files: 200, Changed: 201, Bytes: 2000})
			d := transport.Download{Sources: from(s.path("dest/tree")), Dest: s.path("back"), Recursive: true}
			done, err := s.client(nil).Download(s.Context(), target, d)
			require.NoError(s, err)
			assert.Equal(s, transport.Transfer{Files: 200, Changed: 201, Bytes: 2000}, done)
			s.sh("diff -r tree back")
		},
		"sync flushes many files, and SFTP does where no program runs": func(s suite) {
			s.sh("mkdir tree; head -c 640 /dev/urandom | split -b 10 - tree/")
			const server = "/usr/lib/openssh/sftp-server -e -l VERBOSE 2>>"
			for name, c := range map[string]struct {
				setting string
				flushes int
			}{
				"shell":     {`ForceCommand case $SSH_ORIGINAL_COMMAND in *sftp*) ;; *) eval "$SSH_ORIGINAL_COMMAND";; esac; `, 0},
				"only-sftp": {"ForceCommand ", 64},
			} {
				log := s.writable(name+"-log") + "/sftp"
				u := transport.Upload{Sources: from("tree"), Dest: s.writable(name), Recursive: true}
				s.uploads(onPort(s.sshd(c.setting+server+log).port), u, transport.Transfer{Files: 64, Changed: 65, Bytes: 640})
				beforeRename, _, _ := strings.Cut(read(s, log), "posix-rename")
				assert.Equal(s, c.flushes, strings.Count(beforeRename, `fsync "`), name)
				s.sh("diff -r tree " + name + "/tree")
			}
		},
		"many files are replaced on a host that allows one session": func(s suite) {
			s.sh("mkdir tree dest; for d in tree dest; do head -c 640 /dev/urandom | split -b 10 - $d/; done; chown -R lab:4242 dest")
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true}
			s.uploads(onPort(s.sshd("MaxSessions 1").port), u, transport.Transfer{Files: 64, Changed: 64, Bytes: 640})
			s.sh("diff -r tree dest")
		},
		"a leftover that fills the disk makes way": func(s suite) {
			s.sh("echo new >new; mkdir dest; mount -t tmpfs -o nr_inodes=4,uid=4242,mode=755 tmpfs dest")
			defer s.sh("umount -l dest")
			s.sh(fmt.Sprintf("mkdir %[1]s; touch -d '2 days ago' %[1]s/a %[1]s/b %[1]s; chown -R lab dest",
				"dest/.clusterctl-000000000000-1-LONGSINC"))
			u := transport.Upload{Sources: from("new"), Dest: s.path("dest")}
			s.uploads(node, u, transport.Transfer{Files: 1, Changed: 1, Bytes: 4})
			assert.Equal(s, "new", s.sh("ls -A dest"))
		},
		"a full disk leaves the old files": func(s suite) {
			s.sh("mkdir tree dest; mount -t tmpfs -o size=64k,uid=4242,mode=755 tmpfs dest")
			defer s.sh("umount -l dest")
			s.sh("for i in 1 2 3; do head -c 30000 /dev/zero >tree/$i; echo old >dest/$i; done; chown -R lab:4242 dest")
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true}
			_, err := s.upload(s.Context(), node, u)
			assert.ErrorContains(s, err, "is the file system full")
			assert.Equal(s, "1\n2\n3\nold\nold\nold", s.sh("ls -A dest; cat dest/*"))
		},
		"new files get the group of a setgid directory": func(s suite) {
			s.sh("mkdir -p tree/sub dest; echo a >tree/a; echo b >tree/sub/b; chgrp 77 dest; chmod 2775 dest")
			root := transport.Target{Name: "exe0001", User: "root"}
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true}
			s.uploads(root, u, transport.Transfer{Files: 2, Changed: 3, Bytes: 4})
			assert.Equal(s, "77 644\n77 2755\n77 644", s.sh("stat -c '%g %a' dest/a dest/sub dest/sub/b"))
		},
	})
}
