package conformance

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func keeping(o *sshclient.Options) { o.KeepOpen = 1 }

func TestKeptConnections(t *testing.T) {
	onBoth(t, addAccounts, cases{
		"one login serves every kind of ending": func(s suite) {
			r := s.relay()
			c := s.client(keeping)
			target := onPort(r.port)
			assert.Equal(s, answer{exit: 3, stdout: "no end", stderr: "e\n"},
				run(s.Context(), c, target, script("cd /; x=1; printf 'no end'; echo e >&2; exit 3")))
			assert.Equal(s, answer{stdout: "new\n"}, run(s.Context(), c, target, script(`cat; [ "$PWD" = ~ ] && echo ${x:-new}`)))
			fed := argv("cat")
			fed.Stdin = strings.NewReader("fed")
			assert.Equal(s, answer{stdout: "fed"}, run(s.Context(), c, target, fed))
			slow := argv("sleep", "60")
			slow.Timeout = 200 * time.Millisecond
			assert.ErrorIs(s, run(s.Context(), c, target, slow).err, fault.ErrTimeout)
			s.connects(c, target)

			ctx, interrupt := context.WithCancel(s.Context())
			flag := s.writable("flags") + "/started"
			go func() {
				s.eventually(exists(flag), "it starts")
				interrupt()
			}()
			// The interrupted command prints only once the next one runs.
			late := script("touch " + flag + "; while [ -e " + flag + " ]; do sleep 0.1; done; echo late")
			assert.ErrorIs(s, run(ctx, c, target, late).err, fault.ErrOutcomeUnknown)
			assert.Equal(s, answer{stdout: "own\n"}, run(s.Context(), c, target, script("rm "+flag+"; sleep 0.5; echo own")))
			assert.EqualValues(s, 1, r.connections.Load())
		},
		"every login shell": func(s suite) {
			for _, user := range []string{"bash", "tcsh", "fish"} {
				c := s.client(keeping)
				target := transport.Target{Name: "exe0001", User: user}
				for range 2 {
					assert.Equal(s, answer{stdout: "a'b\n!\\"}, run(s.Context(), c, target, argv("printf", "%s", "a'b\n!\\")), user)
				}
			}
			err := run(s.Context(), s.client(keeping), transport.Target{Name: "exe0001", User: "closed"}, argv("true")).err
			assert.ErrorIs(s, err, fault.ErrNotSent)
		},
		"what prints in the background is cut off": func(s suite) {
			c := s.client(keeping)
			flag := s.writable("flags") + "/printed"
			run(s.Context(), c, node, script("(trap '' PIPE; sleep 0.2; echo noise; sleep 0.5; touch "+flag+
				"; while echo noise; do sleep 0.1; done) &"))
			s.eventually(exists(flag), "it prints")
			assert.Equal(s, answer{}, run(s.Context(), c, node, argv("sleep", "0.5")))
		},
		"a command is not sent again when the connection breaks": func(s suite) {
			r := s.relay()
			c := s.client(keeping)
			s.connects(c, onPort(r.port))
			count := s.writable("count") + "/runs"
			go func() {
				s.eventually(exists(count), "it starts")
				r.cut()
			}()
			err := run(s.Context(), c, onPort(r.port), script("echo ran >>"+count+"; sleep 30")).err
			assert.Equal(s, fault.ErrOutcomeUnknown, fault.Delivery(err))
			s.connects(c, onPort(r.port))
			assert.Equal(s, "ran", read(s, count))
		},
		"only so many stay": func(s suite) {
			first := s.relay()
			second := s.relay()
			c := s.client(keeping)
			for range 2 {
				s.connects(c, onPort(first.port))
				s.connects(c, onPort(second.port))
			}
			assert.Equal(s, []int32{1, 2}, []int32{first.connections.Load(), second.connections.Load()})
		},
	})
}
