package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// linkedDestinations makes the sources tree/a and tree/b, and destinations that are one file.
const linkedDestinations = `mkdir tree dest; echo first >tree/a; echo the second >tree/b
	echo old >dest/a; ln dest/a dest/b; chown -R lab dest`

func TestLabCopyInPlaceMixesNothing(t *testing.T) {
	onBoth(t, nil, cases{
		"an upload": func(s suite) {
			s.sh(linkedDestinations)
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true, InPlace: true}
			for _, old := range []string{"old", "first"} {
				s.sh("echo " + old + " >dest/a")
				_, err := s.upload(s.Context(), node, u)
				assert.ErrorContains(s, err, "are hard links of one file")
				assert.Equal(s, old, s.sh("cat dest/b"))
			}
			s.sh("cp tree/b tree/a")
			s.uploads(node, u, transport.Transfer{Files: 2, Changed: 2, Bytes: 22})
			s.sh("diff -r tree dest")
		},
		"an upload to an account that has only SFTP": func(s suite) {
			s.sh(linkedDestinations)
			target := onPort(s.sshd("ForceCommand internal-sftp").port)
			u := transport.Upload{Sources: from("tree/."), Dest: s.path("dest"), Recursive: true, InPlace: true}
			_, err := s.upload(s.Context(), target, u)
			assert.ErrorContains(s, err, "cannot tell whether")
			assert.Equal(s, "old", s.sh("cat dest/b"))
			s.sh("rm dest/b; echo apart >dest/b; chown lab dest/b")
			s.uploads(target, u, transport.Transfer{Files: 2, Changed: 2, Bytes: 17})
			s.sh("diff -r tree dest")
		},
		"a download": func(s suite) {
			s.sh(linkedDestinations)
			d := transport.Download{Sources: from(s.path("tree/*")), Dest: s.path("dest"), InPlace: true}
			_, err := s.download(d)
			assert.ErrorContains(s, err, "are hard links of one file")
			assert.Equal(s, "old", s.sh("cat dest/b"))
			s.sh("cp tree/b tree/a")
			_, err = s.download(d)
			require.NoError(s, err)
			s.sh("diff -r tree dest")
		},
	})
}
