package dns_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	wire "github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/dns"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const records = `exe1.hpc.test. A 192.0.2.1
exe1.hpc.test. AAAA 2001:db8::1
1.2.0.192.in-addr.arpa. CNAME 1.0-63.2.0.192.in-addr.arpa.
1.0-63.2.0.192.in-addr.arpa. PTR EXE1.hpc.test.
login.hpc.test. CNAME exe1.hpc.test.
dangling.hpc.test. CNAME gone.hpc.test.
ping.hpc.test. CNAME pong.hpc.test.
pong.hpc.test. CNAME ping.hpc.test.
text.hpc.test. TXT "no address"`

// answer gives one step of a chain at a time, as a server that does not recurse.
func answer(query *wire.Msg) *wire.Msg {
	reply := new(wire.Msg).SetRcode(query, wire.RcodeNameError)
	question := query.Question[0]
	for line := range strings.Lines(records) {
		if record, _ := wire.NewRR(line); strings.EqualFold(record.Header().Name, question.Name) {
			reply.Rcode = wire.RcodeSuccess
			if kind := record.Header().Rrtype; kind == question.Qtype || kind == wire.TypeCNAME {
				reply.Answer = append(reply.Answer, record)
			}
		}
	}
	return reply
}

// serve stays silent where reply returns nil.
func serve(reply func(*wire.Msg) *wire.Msg) (address string, stop func()) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	server := &wire.Server{
		PacketConn: conn,
		Handler: wire.HandlerFunc(func(w wire.ResponseWriter, query *wire.Msg) {
			if message := reply(query); message != nil {
				_ = w.WriteMsg(message)
			}
		}),
	}
	go func() { _ = server.ActivateAndServe() }()
	return conn.LocalAddr().String(), func() { _ = conn.Close() }
}

func resolverOf(t *testing.T, o dns.Options, replies ...func(*wire.Msg) *wire.Msg) *dns.Client {
	t.Helper()
	for _, reply := range replies {
		address, stop := serve(reply)
		t.Cleanup(stop)
		o.Servers = append(o.Servers, address)
	}
	r, err := dns.New(o)
	require.NoError(t, err)
	return r
}

func ExampleClient_Lookup() {
	server, stop := serve(answer)
	defer stop()

	resolver, _ := dns.New(dns.Options{Servers: []string{server}, Search: []string{"lab.test", "hpc.test"}})
	found, err := resolver.Lookup(context.Background(), "login")
	fmt.Println(found.Name, found.Aliases, err)
	for _, address := range found.Addresses {
		fmt.Println(address.IP, address.Names)
	}
	// Output:
	// login.hpc.test [exe1.hpc.test] <nil>
	// 192.0.2.1 [exe1.hpc.test]
	// 2001:db8::1 []
}

func TestNamesThatLeadNowhere(t *testing.T) {
	r := resolverOf(t, dns.Options{}, answer)
	for name, want := range map[string]string{"gone": "no such name", "dangling": "no such name", "text": "no address", "ping": "do not end"} {
		_, err := r.Lookup(t.Context(), name+".hpc.test")
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Failed, fault.Of(err))
	}
	found, err := r.Lookup(t.Context(), "dangling.hpc.test")
	assert.ErrorIs(t, err, dns.ErrNotFound)
	assert.Equal(t, "gone.hpc.test", found.Canonical())
	_, err = r.Lookup(t.Context(), "a..b")
	assert.Equal(t, fault.Usage, fault.Of(err))
}

func TestNextServerAnswers(t *testing.T) {
	broken := func(query *wire.Msg) *wire.Msg { return new(wire.Msg).SetRcode(query, wire.RcodeServerFailure) }
	found, err := resolverOf(t, dns.Options{}, broken, answer).Lookup(t.Context(), "192.0.2.1")
	require.NoError(t, err)
	assert.Equal(t, []string{"exe1.hpc.test"}, found.Addresses[0].Names)

	_, err = resolverOf(t, dns.Options{}, broken).Lookup(t.Context(), "exe1.hpc.test")
	assert.ErrorContains(t, err, "SERVFAIL")
	assert.NotErrorIs(t, err, dns.ErrNotFound)
}

func TestSilentServerIsNotWaitedForByEveryNode(t *testing.T) {
	var queries atomic.Int64
	r := resolverOf(t, dns.Options{Timeout: 20 * time.Millisecond}, func(*wire.Msg) *wire.Msg {
		queries.Add(1)
		return nil
	})
	results := r.LookupAll(t.Context(), nodeset.MustParse("exe[1-500]"), func(node string) (string, error) { return node, nil })
	assert.Equal(t, 500, results.Failed().Len())
	assert.Equal(t, fault.Failed, fault.Of(results.Err()))
	assert.Less(t, queries.Load(), int64(100))
}

func TestInterruptEndsTheWait(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := resolverOf(t, dns.Options{Timeout: time.Hour}, func(*wire.Msg) *wire.Msg {
		interrupt()
		return nil
	}).Lookup(ctx, "exe1")
	assert.Equal(t, fault.Interrupted, fault.Of(err))
}

func TestReadResolvConf(t *testing.T) {
	path := filepath.Join(t.TempDir(), "resolv.conf")
	require.NoError(t, os.WriteFile(path, []byte("# none\n"), 0o600))
	_, err := dns.ReadResolvConf(path)
	assert.ErrorContains(t, err, "names no nameserver")

	require.NoError(t, os.WriteFile(path, []byte("nameserver ::1\nsearch a.test b.test\noptions ndots:2\n"), 0o600))
	o, err := dns.ReadResolvConf(path)
	require.NoError(t, err)
	assert.Equal(t, dns.Options{Servers: []string{"::1"}, Search: []string{"a.test", "b.test"}, NDots: 2}, o)
}
