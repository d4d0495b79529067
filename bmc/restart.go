package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	defaultRestartWait = 10 * time.Minute
	// restartGrace is how long a BMC may go on answering after it was told to restart.
	restartGrace = 2 * time.Minute
	// slowestRestartPoll spares a BMC that is starting, and is far shorter than any restart.
	slowestRestartPoll = 2 * time.Second
	// resetTimeJitter is how far a time of the last reset may move without one. Firmware computes
	// that time from its uptime.
	resetTimeJitter = 30 * time.Second
)

// A RestartRequest restarts BMCs, and leaves their nodes running.
type RestartRequest struct {
	// Wait returns only when the BMC was seen to restart, and answers again.
	Wait bool
	// WaitTimeout bounds that wait. Zero is 10 minutes.
	WaitTimeout time.Duration
}

// A Restart is what came of restarting a node's BMC. Nodes that share a BMC have the same.
type Restart struct {
	Protocol Protocol
	// Manager is the id of the Redfish manager. It is empty over IPMI.
	Manager string
	// Sent is GracefulRestart, ForceRestart or ColdReset. It is empty if nothing was sent.
	Sent string
	// BackAfter is how long the BMC took to answer again. It is zero unless that was waited for.
	BackAfter time.Duration
}

// PlanRestart plans to restart the BMC of each node: over Redfish the manager of the node's system,
// gracefully if that is offered, and over IPMI with a cold reset.
//
// A BMC that serves several nodes is restarted once. The preview names its other nodes among
// [change.Gate.Known]. No node is sent anything, so there is no check for jobs.
func (c *Client) PlanRestart(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r RestartRequest,
) (*change.Plan[fanout.Results[Restart]], error) {
	if r.WaitTimeout < 0 {
		return nil, fault.Errorf(fault.Usage, "the time to wait is negative")
	}
	spec := changeSpec[Restart]{
		verb:      "restart the BMC of",
		text:      "restart the BMC itself, and not the node",
		unchecked: "whether each BMC can restart itself",
	}
	whole := *c
	whole.wholeBMC = true
	return planChange(ctx, &whole, g, nodes, spec.oncePerBMC(g, r.apply))
}

// A restartRun is the restart of one BMC.
type restartRun struct {
	call   *call
	peers  []*BMC
	result Restart
	// manager is as it was read before the restart. It is zero over IPMI.
	manager redfish.Manager
}

func (r RestartRequest) apply(ctx context.Context, c *call, peers []*BMC) (Restart, error) {
	run := &restartRun{call: c, peers: peers}
	// A BMC whose Redfish hangs is just the one to restart, so any failure before the request leads on to IPMI.
	protocol, err := c.tryProtocols(ctx, func(d driver) error { return run.send(ctx, d) }, wasNotSent)
	run.result.Protocol = protocol
	if wasNotSent(err) {
		return Restart{Protocol: protocol}, err
	}
	// Many BMCs restart before they answer. Only the wait can tell that from a lost request.
	lostReply := errors.Is(err, fault.ErrOutcomeUnknown) && ctx.Err() == nil
	switch {
	case lostReply && !r.Wait:
		return run.result, fault.Mark(fmt.Errorf("%w; many BMCs restart before they answer", err), ErrRestartNotSeen)
	case !r.Wait || (err != nil && !lostReply):
		return run.result, err
	}
	if err := run.wait(ctx, cmp.Or(r.WaitTimeout, defaultRestartWait)); err != nil {
		return run.result, afterSending("the restart was sent", err)
	}
	return run.result, nil
}

// ErrRestartNotSeen marks a restart whose reply is missing. [RestartRequest.Wait] would have shown its outcome.
var ErrRestartNotSeen = errors.New("the restart was not waited for")

func (r *restartRun) send(ctx context.Context, d driver) error {
	if d, isRedfish := d.(*redfishDriver); isRedfish {
		return r.sendRedfish(ctx, d)
	}
	link := d.(ipmiDriver).link
	// The read logs in, so that a BMC which cannot be reached is known to have got nothing.
	if _, err := ipmi.IsStarting(ctx, link); fault.Of(err) > fault.Failed {
		return notSent(err)
	}
	r.result = Restart{Sent: "ColdReset"}
	return ipmi.ColdReset(ctx, link)
}

func (r *restartRun) sendRedfish(ctx context.Context, d *redfishDriver) error {
	manager, err := r.commonManager(ctx, d)
	if err != nil {
		return notSent(err)
	}
	resetType, err := d.conn.RestartType(ctx, manager)
	if err != nil {
		return notSent(err)
	}
	r.manager = manager
	r.result = Restart{Manager: manager.Base(), Sent: resetType}
	return d.conn.RestartManager(ctx, manager, resetType)
}

// commonManager returns the manager of all the peers. If they have several, the first restart
// might cut the way to the others, so that is refused.
func (r *restartRun) commonManager(ctx context.Context, d *redfishDriver) (redfish.Manager, error) {
	var common redfish.Manager
	for _, peer := range r.peers {
		s, err := d.systemDriver(peer).system(ctx)
		if redfish.Status(err) >= http.StatusInternalServerError {
			s = new(redfish.System) // a BMC that is unwell may still show its managers
		} else if err != nil {
			return common, err
		}
		manager, err := d.conn.ManagerToRestart(ctx, s)
		if err != nil {
			return common, err
		}
		if common.Path != "" && !common.SameAs(manager) {
			return common, fault.Errorf(fault.Usage,
				"%v have several managers behind %s; restart them one after another", nodesOfBMCs(r.peers), peer.address())
		}
		common = manager
	}
	return common, nil
}

// wait polls the BMC until it has been away and answers again. A BMC goes on answering for some
// seconds after the request, so an answer alone proves nothing.
func (r *restartRun) wait(ctx context.Context, timeout time.Duration) (err error) {
	ctx, span := progress.Start(ctx, progress.Info{Kind: progress.Wait, Name: "wait for the BMC", Timeout: timeout})
	defer func() { span.End(err) }()
	if r.result.Protocol == Redfish {
		r.call.worker.MarkIdle() // the nodes that use IPMI need not wait for this one
	}

	began := time.Now()
	wasAway := false
	for pause := firstPoll; ; pause = min(2*pause, slowestRestartPoll) {
		if err := progress.Sleep(ctx, pause); err != nil {
			return fmt.Errorf("the wait for the BMC was ended: %w", err)
		}
		toldOfRestart, err := r.probe(ctx)
		waited := time.Since(began)
		wasAway = wasAway || err != nil
		switch {
		case err == nil && (wasAway || toldOfRestart):
			r.result.BackAfter = waited
			return nil
		case err == nil && waited > min(restartGrace, timeout):
			err := fault.Errorf(fault.Unreachable, "the BMC was not seen to restart within %v", min(restartGrace, timeout))
			return fault.Mark(err, fault.ErrTimeout)
		case err != nil && isFinal(err):
			return err
		case err != nil && waited > timeout:
			return fault.Mark(fault.Errorf(fault.Unreachable, "the BMC is not back after %v: %w", timeout, err), fault.ErrTimeout)
		}
	}
}

// probe asks the BMC once, and fails unless the BMC is ready for work. It reports whether the
// time of the BMC's last reset has moved.
func (r *restartRun) probe(ctx context.Context) (toldOfRestart bool, err error) {
	var starting bool
	err = r.call.visit(ctx, r.result.Protocol, func(d driver) (err error) {
		if d, isIPMI := d.(ipmiDriver); isIPMI {
			starting, err = ipmi.IsStarting(ctx, d.link)
			return err
		}
		now, err := d.(*redfishDriver).conn.ProbeManager(ctx, r.manager.Link)
		// Some managers read Starting all the time.
		starting = now.Status.State == "Starting" && r.manager.Status.State != "Starting"
		before := parseLogTime(r.manager.LastResetTime)
		toldOfRestart = !before.IsZero() && parseLogTime(now.LastResetTime).Sub(before) > resetTimeJitter
		return err
	})
	if err == nil && starting {
		err = errors.New("it says that it is starting")
	}
	return toldOfRestart, err
}
