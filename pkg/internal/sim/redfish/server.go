// Package redfish is a simulated BMC: a Redfish service over TLS on loopback that
// keeps state, and can play the habits of real firmware and the faults of a network.
package redfish

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
)

const maxRecords = 200_000

// A Quirk is a habit of some firmware. Package clustertest explains each.
type Quirk int

// The quirks, which can be combined with |.
const (
	WeakETag Quirk = 1 << iota
	GzipETag
	UnquotedETag
	RefusesETag
	ForgetsBootMode
	RefusesBootMode
	IgnoresBoot
	BootInSettings
	SuccessAsError
	ResetTask
	FailingResetTask
	ReversedSystems
	ShortPages
	PlainNextLink
	RepeatedPage
	FailsToPowerOn
	SlowCycle
	IgnoresShutdown
	RSAKeyExchange
	MistypedField
	IgnoresRepairs
	SessionsOnly
	FactoryPassword
)

// A Fault is what goes wrong with a request. Package clustertest explains each.
type Fault int

// The faults.
const (
	Healthy Fault = iota
	Silent
	Dropped
	Redirect
	EndlessBody
	MalformedBody
	Busy
)

// Options shape a BMC.
type Options struct {
	Username string
	Password string
	// LockAfter is the number of wrong passwords in a row that lock the account. Zero is none.
	LockAfter int
	// Resources replace the simulated machine, by path.
	Resources map[string]Object
	Vendor    string
	Model     string
	Serial    string
	MAC       string
	BIOS      string
	Off       bool
	Unhealthy bool
	Latency   time.Duration
	Quirks    Quirk
	// OnChange is called for each change that a client makes.
	OnChange func(change string)
	// OnPower is called when the machine goes on or off.
	OnPower func(on bool)
	// OnNetworkBoot is called before OnPower when the machine starts from the network.
	OnNetworkBoot func()
}

// A BMC is one running service. It is safe for concurrent use.
type BMC struct {
	options  Options
	listener net.Listener
	server   *http.Server

	mu            sync.Mutex
	certificate   func() tls.Certificate
	resources     map[string]Object   // by key; made on first use
	pendingStates map[string][]string // by system, the power states that the next reads show
	since         time.Time           // of the last reset
	taskReads     int
	account       account
	restart       restart          // of the BMC itself
	faults        map[string]Fault // by method
	stats         Stats
	inFlight      int
	mainsOff      bool
	release       func() error // gives up the port that Unplug has reserved
}

// Stats say what a BMC has seen. Package clustertest explains each field.
type Stats struct {
	Requests         []string
	Changes          []string
	Connections      int
	Open             int
	MostAtOnce       int
	Sessions         int
	RefusedPasswords int
}

// Start starts a BMC, which the caller must close.
func Start(options Options) (*BMC, error) {
	listener, err := loopback.Listen(0)
	if err != nil {
		return nil, err
	}
	b := &BMC{
		options:       options,
		listener:      listener,
		certificate:   sharedCertificate,
		account:       account{password: options.Password, sessions: map[string]string{}},
		faults:        map[string]Fault{},
		pendingStates: map[string][]string{},
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return new(b.currentCertificate()), nil
	}}
	if b.has(RSAKeyExchange) {
		b.certificate = sync.OnceValue(newRSACertificate)
		config.MaxVersion = tls.VersionTLS12
		config.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	}
	b.server = &http.Server{Handler: b, ConnState: b.countConnection, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = b.server.Serve(tls.NewListener(listener, config)) }() // ends with Close
	return b, nil
}

// Unplug drops all connections, and has the port refuse new ones until Close.
func (b *BMC) Unplug() error {
	err := b.Close()
	_, release, reserveErr := loopback.Reserve(b.listener.Addr().(*net.TCPAddr).Port)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.release = release
	return errors.Join(err, reserveErr)
}

// Close stops the BMC, and gives up its port.
func (b *BMC) Close() error {
	b.mu.Lock()
	if b.release != nil {
		_ = b.release() // The reserving connection has carried no data.
		b.release = nil
	}
	b.mu.Unlock()
	_ = b.listener.Close() // the server may not have it yet
	if err := b.server.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Addr returns host:port.
func (b *BMC) Addr() string { return b.listener.Addr().String() }

func (b *BMC) has(q Quirk) bool { return b.options.Quirks&q != 0 }

func (b *BMC) countConnection(_ net.Conn, state http.ConnState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch state {
	case http.StateNew:
		b.stats.Connections++
		b.stats.Open++
	case http.StateClosed:
		b.stats.Open--
	}
}

// Stats returns what the BMC has seen so far.
func (b *BMC) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.stats
	stats.Sessions = len(b.account.sessions)
	stats.Requests = slices.Clone(stats.Requests)
	stats.Changes = slices.Clone(stats.Changes)
	return stats
}

// SetFault makes requests with that method, or all if it is empty, go wrong.
func (b *BMC) SetFault(method string, fault Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults[method] = fault
}

// beginRequest records a request, and returns the fault that applies to it.
func (b *BMC) beginRequest(r *http.Request) Fault {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.stats.Requests) < maxRecords {
		b.stats.Requests = append(b.stats.Requests, r.Method+" "+r.URL.RequestURI())
	}
	b.inFlight++
	b.stats.MostAtOnce = max(b.stats.MostAtOnce, b.inFlight)
	return max(b.faults[r.Method], b.faults[""])
}

// ServeHTTP answers one request, and then applies the fault that is set.
func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20)) // a cut body is refused as malformed
	fault := b.beginRequest(r)
	time.Sleep(b.options.Latency)

	b.mu.Lock()
	if b.mainsOff {
		b.inFlight--
		b.mu.Unlock()
		panic(http.ErrAbortHandler)
	}
	var a answer
	switch fault {
	case Redirect:
		a = answer{status: http.StatusTemporaryRedirect, location: "https://" + b.Addr() + "/elsewhere"}
	case Busy:
		a = refuse(http.StatusServiceUnavailable, "ServiceTemporarilyUnavailable", "The service is busy.")
		w.Header().Set("Retry-After", "0")
	default:
		a = b.handle(r, body)
	}
	text := a.encode(w.Header())
	b.inFlight--
	b.mu.Unlock()

	switch fault {
	case Silent:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case Dropped:
		panic(http.ErrAbortHandler)
	case EndlessBody:
		filler := bytes.Repeat([]byte(" "), 64<<10)
		for {
			if _, err := w.Write(filler); err != nil {
				return
			}
		}
	case MalformedBody:
		a.status = http.StatusOK
		text = []byte(`{"PowerState": "O`)
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(text) // the client may have left
}
