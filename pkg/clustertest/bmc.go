package clustertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/redfish"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// The account of every simulated BMC.
const (
	BMCUsername = "admin"
	BMCPassword = "simulated"
	// BMCNewPassword is that of the site's credential bmc-new, which no BMC has at first.
	BMCNewPassword = "simulated-anew"
)

// BMCOptions shape a BMC. The zero value is a healthy server that is on.
type BMCOptions struct {
	// Capture replaces the simulated server: a JSON object that maps each path to
	// the body of a real BMC's answer. Resets and boot overrides change its state.
	Capture []byte
	// Off starts the server powered off.
	Off bool
	// Unhealthy gives the server a dead fan, a hot processor, a missing DIMM and older firmware.
	Unhealthy bool
	// Latency is how long each request takes.
	Latency time.Duration
	Quirks  BMCQuirk
	// Password replaces BMCPassword.
	Password string
	// LockAfter is the number of wrong passwords in a row that lock the account for good. Zero is none.
	LockAfter int
}

// A BMCQuirk is a habit of some firmware. Combine them with |.
type BMCQuirk int

// The quirks.
const (
	WeakETag         = BMCQuirk(redfish.WeakETag)         // a PATCH needs If-Match: W/"77"
	GzipETag         = BMCQuirk(redfish.GzipETag)         // sends "77-gzip", and takes only "77"
	UnquotedETag     = BMCQuirk(redfish.UnquotedETag)     // takes its tag only without quotes
	RefusesETag      = BMCQuirk(redfish.RefusesETag)      // sends a tag, and refuses any If-Match
	ForgetsBootMode  = BMCQuirk(redfish.ForgetsBootMode)  // falls to Legacy unless the mode is sent
	RefusesBootMode  = BMCQuirk(redfish.RefusesBootMode)  // answers 400 to the mode
	IgnoresBoot      = BMCQuirk(redfish.IgnoresBoot)      // accepts an override, and drops it
	BootInSettings   = BMCQuirk(redfish.BootInSettings)   // takes an override only in its settings object
	SuccessAsError   = BMCQuirk(redfish.SuccessAsError)   // reports success in an error object
	ResetTask        = BMCQuirk(redfish.ResetTask)        // answers a reset with a task
	FailingResetTask = BMCQuirk(redfish.FailingResetTask) // answers a reset with a task that ends in Exception
	ReversedSystems  = BMCQuirk(redfish.ReversedSystems)  // lists its systems backwards
	ShortPages       = BMCQuirk(redfish.ShortPages)       // has two members on a page
	PlainNextLink    = BMCQuirk(redfish.PlainNextLink)    // like ShortPages, and links pages by @odata.nextLink
	RepeatedPage     = BMCQuirk(redfish.RepeatedPage)     // like ShortPages, and links the last page to itself
	FailsToPowerOn   = BMCQuirk(redfish.FailsToPowerOn)   // goes to PoweringOn, then Off
	SlowCycle        = BMCQuirk(redfish.SlowCycle)        // stays On for three reads before it cycles
	IgnoresShutdown  = BMCQuirk(redfish.IgnoresShutdown)  // stays On after a graceful shutdown
	RSAKeyExchange   = BMCQuirk(redfish.RSAKeyExchange)   // has only TLS_RSA_WITH_AES_256_GCM_SHA384
	MistypedField    = BMCQuirk(redfish.MistypedField)    // has numbers for strings, and strings for objects
	IgnoresRepairs   = BMCQuirk(redfish.IgnoresRepairs)   // drops its own restart, BIOS settings, tags, passwords and deletions
	SessionsOnly     = BMCQuirk(redfish.SessionsOnly)     // answers 401 to basic authentication
	FactoryPassword  = BMCQuirk(redfish.FactoryPassword)  // serves only the account, until its password is changed
)

// A BMCFault is what goes wrong with a request.
type BMCFault int

// The faults. With all but BMCRedirects and BMCBusy, the request is carried out first.
const (
	BMCHealthy       = BMCFault(redfish.Healthy)
	BMCSilent        = BMCFault(redfish.Silent)  // never answers
	BMCDrops         = BMCFault(redfish.Dropped) // closes the connection
	BMCEndlessBody   = BMCFault(redfish.EndlessBody)
	BMCMalformedBody = BMCFault(redfish.MalformedBody)
	BMCRedirects     = BMCFault(redfish.Redirect) // 307 to its own /elsewhere
	BMCBusy          = BMCFault(redfish.Busy)     // 503
)

// A BMC is a simulated service processor that speaks Redfish over TLS on
// 127.0.0.1. It is safe for concurrent use.
type BMC struct{ bmc *redfish.BMC }

// StartBMC starts a BMC that belongs to no cluster. The caller must close it.
func StartBMC(o BMCOptions) (BMC, error) {
	options := redfish.Options{
		Username:  BMCUsername,
		Password:  cmp.Or(o.Password, BMCPassword),
		LockAfter: o.LockAfter,
		Vendor:    vendor,
		Model:     product,
		Serial:    "AC000001",
		MAC:       "02:00:00:00:00:01",
		BIOS:      bios,
		Off:       o.Off,
		Unhealthy: o.Unhealthy,
		Latency:   o.Latency,
		Quirks:    redfish.Quirk(o.Quirks),
	}
	if o.Capture != nil {
		if err := json.Unmarshal(o.Capture, &options.Resources); err != nil {
			return BMC{}, fmt.Errorf("a capture maps paths to JSON objects: %w", err)
		}
	}
	b, err := redfish.Start(options)
	return BMC{b}, err
}

// Unplug drops the BMC's connections, and refuses new ones for good.
func (b BMC) Unplug() error { return b.bmc.Unplug() }

// Close stops the BMC, and gives up its port.
func (b BMC) Close() error { return b.bmc.Close() }

// Addr returns host:port.
func (b BMC) Addr() string { return b.bmc.Addr() }

// Certificate returns the self-signed certificate as PEM.
func (b BMC) Certificate() []byte { return b.bmc.Certificate() }

// ChangeCertificate gives new connections another certificate.
func (b BMC) ChangeCertificate() { b.bmc.ChangeCertificate() }

// Password returns the password that the account has now.
func (b BMC) Password() string { return b.bmc.Password() }

// SetFault replaces the fault of requests with an HTTP method, or of all if it is empty.
func (b BMC) SetFault(method string, fault BMCFault) { b.bmc.SetFault(method, redfish.Fault(fault)) }

// BMCStats say what a BMC has seen.
type BMCStats struct {
	// Requests lists every request, such as "GET /redfish/v1/Systems".
	Requests []string
	// Changes lists what was carried out: "reset 1 ForceOff" with the system's id,
	// "boot Pxe Once", "light Blinking", "restart BMC GracefulRestart" with the manager's id,
	// "bios SMT=Enabled", "asset tag A1", "clear PATH" of a log, "delete PATH", "password admin".
	Changes []string
	// Connections counts all connections that were accepted.
	Connections int
	// Open counts the connections that are open now.
	Open int
	// MostAtOnce is the highest number of requests that were served at the same time.
	MostAtOnce int
	// Sessions counts the sessions that are open now. The BMC allows two.
	Sessions int
	// RefusedPasswords counts the requests with a wrong or missing password.
	RefusedPasswords int
}

// Stats returns what the BMC has seen so far.
func (b BMC) Stats() BMCStats { return BMCStats(b.bmc.Stats()) }

const unhealthyNode = 13

// BMC returns the BMC of a compute node. It panics if there is none.
func (c *Cluster) BMC(node string) BMC {
	b := c.Host(node).host.BMC
	if b == nil {
		panic(fmt.Sprintf("clustertest: %s has no BMC", node))
	}
	return BMC{b}
}

// simulateBMCs starts a BMC for each node with hardware, and configures the site to use them.
func simulateBMCs(site *sim.Site) error {
	for i, node := range nodesWithHardware(site) {
		b, err := redfish.Start(redfish.Options{
			Username:      BMCUsername,
			Password:      BMCPassword,
			Unhealthy:     i+1 == unhealthyNode,
			Vendor:        node.Vendor,
			Model:         node.Product,
			Serial:        node.Serial,
			MAC:           node.Inventory["macs"].([]string)[0],
			BIOS:          node.BIOS,
			OnChange:      func(change string) { node.Record(string(BMCChanged), change) },
			OnNetworkBoot: func() { bootFromNetwork(site, node) },
			OnPower: func(on bool) {
				if on {
					_ = node.PowerOn() // if its port is gone, the node stays away
				} else {
					node.PowerOff()
				}
			},
		})
		if err != nil {
			return fmt.Errorf("the BMC of %s: %w", node.Name, err)
		}
		site.OnClose(b.Close)
		node.BMC = b
		node.Inventory["bmcAddress"] = b.Addr()
	}
	password := filepath.Join(site.Dir, "bmc-password")
	site.Spec.Set("credentials.bmc", sim.Keys{"username": BMCUsername, "password": sim.Keys{"file": password}})
	newPassword := filepath.Join(site.Dir, "bmc-new-password")
	site.Spec.Set("credentials.bmc-new", sim.Keys{"username": BMCUsername, "password": sim.Keys{"file": newPassword}})
	site.Spec.Set("bmc.credential", "bmc")
	site.Spec.Set("bmc.redfish.pinStore", filepath.Join(site.Dir, "bmc-pins.json"))
	site.Spec.Set("bmc.order", []string{"redfish"})
	site.Spec.Set("bmc.ipmi", sim.Keys{"via": "mgmt", "backend": "native"})
	site.Spec.Set("safety.powerOnStagger", "1s")
	site.Host(mgmtName).Install("fping", fping)
	if err := os.WriteFile(newPassword, []byte(BMCNewPassword+"\n"), 0o600); err != nil {
		return err
	}
	return os.WriteFile(password, []byte(BMCPassword+"\n"), 0o600)
}

// fping reports on the hosts that its input names. Only the loopback address is alive.
func fping(p *shell.Process) int {
	if _, ok := p.Flags("e r= i=", 0, 0); !ok {
		return shell.StatusUsage
	}
	hosts, _ := io.ReadAll(p.Stdin()) // After an error, the names read so far are answered.
	status := 0
	for host := range strings.FieldsSeq(string(hosts)) {
		answer := "alive (0.05 ms)"
		if host != sim.Loopback {
			answer = "unreachable"
			status = 1
		}
		fmt.Fprintf(p.Stdout(), "%s is %s\n", host, answer)
	}
	return status
}
