package provision

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// refusingRunner fails every login, and notes when.
type refusingRunner struct {
	err   error
	tries []time.Time
}

func (r *refusingRunner) Run(context.Context, transport.Target, transport.Command) (int, error) {
	r.tries = append(r.tries, time.Now())
	return -1, r.err
}

func TestTheWaitForALoginOutlastsEachPenalty(t *testing.T) {
	const refusedLoginPenalty = 5 * time.Second
	for mark, isPenalized := range map[error]bool{fault.ErrAuth: true, fault.ErrOutcomeUnknown: true, sshclient.ErrNoConnection: false} {
		synctest.Test(t, func(t *testing.T) {
			runner := &refusingRunner{err: fault.Mark(fault.Errorf(fault.Unreachable, "no"), mark)}
			r := &reinstallation{Reinstall: Reinstall{Shell: Shell{Runner: runner}}}
			r.WaitTimeout = time.Minute
			require.ErrorIs(t, r.awaitLogin(t.Context(), &Node{Name: "n1"}), fault.ErrTimeout)
			assert.Equal(t, isPenalized, runner.tries[1].Sub(runner.tries[0]) > refusedLoginPenalty, mark)
		})
	}
}

func TestAScanThatReachedAServerIsNotRepeatedAtOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_, _ = io.WriteString(conn, "SSH-2.0-Test\r\n\x00\x00\x00\x00\x00")
			_ = conn.Close()
		}
	}()
	keys, err := sshclient.New(sshclient.Options{LoopbackOnly: true, KnownHostsFile: filepath.Join(t.TempDir(), "known_hosts")})
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	target := transport.Target{Name: "n1", Host: "127.0.0.1"}
	target.Port, _ = strconv.Atoi(port)
	_, err = keys.ScanKeys(t.Context(), target)
	require.Error(t, err)
	perScan := connections.Swap(0)

	r := &reinstallation{Reinstall: Reinstall{Keys: keys, Shell: Shell{Target: func(string) transport.Target { return target }}}}
	r.WaitTimeout = time.Second
	require.ErrorIs(t, r.awaitKey(t.Context(), &Node{Name: "n1"}), fault.ErrTimeout)
	assert.LessOrEqual(t, connections.Load(), perScan)
}

func TestProbesOfNodesShareALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reinstallation{probeSlots: make(chan struct{}, 3)}
		began := time.Now()
		fanout.Map(t.Context(), nodeset.MustParse("n[1-12]"), fanout.Options{Limit: 12}, func(ctx context.Context, _ string) (any, error) {
			return nil, r.probe(ctx, func(context.Context) error {
				time.Sleep(time.Second)
				return nil
			})
		})
		assert.Equal(t, 4*time.Second, time.Since(began))
	})
}

func TestGivingUpKeepsOnlyTheMarkOfAnOldHostKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reinstallation{}
		err := r.poll(t.Context(), func(context.Context) error { return fault.Mark(ErrOldHostKey, fault.ErrTrust) })
		assert.EqualError(t, err, "gave up after 1h0m0s: ssh answers with the old host key")
		assert.ErrorIs(t, err, ErrOldHostKey)
		assert.ErrorIs(t, err, fault.ErrTimeout)
		assert.NotErrorIs(t, err, fault.ErrTrust)
	})
}
