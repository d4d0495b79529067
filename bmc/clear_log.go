package bmc

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// mostLateReads is how often a log that keeps growing is read, before it is left as it is.
const mostLateReads = 3

// A Clearing is what came of clearing the logs of a node's BMC. Nodes that share a BMC have the same.
type Clearing struct {
	Protocol Protocol
	// File is where the entries were saved. It is empty if there were none.
	File string
	// Cleared names the logs that were cleared and read back.
	Cleared []string
	// Entries counts the entries that those logs had.
	Entries int
	// Kept names the logs that were saved and keep their entries, since they cannot be cleared or
	// may hold more than events of the hardware.
	Kept []string
}

// PlanClearLog plans to clear the hardware logs of each node. All of a BMC's entries go to one
// [SavedLog] in store first. If any of them cannot be read or saved, none of that BMC's logs is
// cleared. Audit logs are never cleared. A log that keeps growing meanwhile is left as it is, but
// over Redfish an event that comes during the last request before the clearing is lost.
//
// A BMC that serves several nodes has its logs cleared once, and the preview names its other nodes.
func (c *Client) PlanClearLog(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	store LogStore,
) (*change.Plan[fanout.Results[Clearing]], error) {
	if store == nil {
		return nil, fault.Errorf(fault.Usage, "there is no state directory in which to save the logs; set HOME or XDG_STATE_HOME")
	}
	spec := changeSpec[Clearing]{
		verb:      "clear the hardware log of",
		text:      fmt.Sprintf("save the hardware log in %v, then clear it", store),
		unchecked: "whether each log can be read, saved and cleared",
	}
	clearLogs := func(ctx context.Context, c *call, peers []*BMC) (Clearing, error) {
		run := &clearRun{
			store: store,
			peers: peers,
			saved: SavedLog{Version: savedLogVersion, Cluster: g.Cluster, Nodes: nodesOfBMCs(peers), Address: c.address()},
		}
		protocol, err := c.change(ctx, func(d driver) error { return run.visit(ctx, d) })
		run.result.Protocol = protocol
		return run.result, err
	}
	return planChange(ctx, c, g, nodes, spec.oncePerBMC(g, clearLogs))
}

// A hardwareLog is one log of a BMC, over either protocol.
type hardwareLog struct {
	name string
	// read returns all entries, or an error.
	read func(context.Context) ([]SavedEntry, error)
	// clear sends its request once, unless the log has grown since the latest read. It is nil
	// for a log that is only saved.
	clear func(context.Context) error
}

// A clearRun clears the logs of one BMC.
type clearRun struct {
	store LogStore
	peers []*BMC
	saved SavedLog
	// fileName is set by the first save.
	fileName string
	result   Clearing
}

func (r *clearRun) visit(ctx context.Context, d driver) error {
	logs, err := r.saveAll(ctx, d)
	if err != nil {
		return notSent(err)
	}
	r.result.Kept = nil // of a protocol that was tried before
	for _, log := range logs {
		if log.clear == nil {
			r.result.Kept = append(r.result.Kept, log.name)
		}
	}
	if len(logs) > 0 && len(r.result.Kept) == len(logs) {
		return unsupported("this BMC offers no way to clear %s", listSome(r.result.Kept))
	}
	for _, log := range logs {
		if log.clear == nil {
			continue
		}
		err := r.clearOne(ctx, log)
		for reads := 1; reads < mostLateReads && hasGrown(err); reads++ {
			err = r.clearOne(ctx, log) // nothing was sent yet
		}
		if err != nil && len(r.result.Cleared) > 0 {
			return afterSending("cleared "+listSome(r.result.Cleared), fmt.Errorf("not %s: %w", log.name, err))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasGrown(err error) bool {
	return errors.Is(err, ipmi.ErrLogGrew) || errors.Is(err, redfish.ErrLogGrew)
}

// saveAll reads and saves every log, and returns those that have entries.
func (r *clearRun) saveAll(ctx context.Context, d driver) ([]hardwareLog, error) {
	var logs []hardwareLog
	var err error
	switch d := d.(type) {
	case *redfishDriver:
		r.saved.Protocol = Redfish
		logs, err = d.hardwareLogs(ctx, r.peers)
	case ipmiDriver:
		r.saved.Protocol = IPMI
		logs = []hardwareLog{d.hardwareLog()}
	}
	if err != nil {
		return nil, err
	}

	r.saved.Time = time.Now().UTC().Truncate(time.Second)
	r.saved.Entries = nil
	var filled []hardwareLog
	for _, log := range logs {
		entries, err := log.read(ctx)
		if err != nil {
			return nil, fmt.Errorf("nothing was cleared, since %s cannot be read whole: %w", log.name, err)
		}
		if len(entries) > 0 {
			filled = append(filled, log)
			r.saved.Entries = append(r.saved.Entries, entries...)
		}
	}
	if len(filled) == 0 {
		return nil, nil
	}
	if err := r.save(ctx); err != nil {
		return nil, fmt.Errorf("nothing was cleared, since %w", err)
	}
	return filled, nil
}

// save stores the entries. The name's random part keeps two runs in one second apart.
func (r *clearRun) save(ctx context.Context) error {
	if r.fileName == "" {
		r.fileName = fmt.Sprintf("%s-%s-%s.json", url.PathEscape(r.peers[0].node), r.saved.Time.Format("20060102T150405Z"), rand.Text()[:6])
	}
	data, err := json.MarshalIndent(r.saved, "", "  ")
	if err != nil {
		return err
	}
	path, err := r.store.Save(ctx, r.fileName, append(data, '\n'))
	if err != nil {
		// Only the text is kept, so that a fault of this machine is not taken for one of the BMC.
		return errors.New("the log cannot be saved: " + err.Error())
	}
	r.result.File = path
	return nil
}

// clearOne clears a log, and reads back that its entries are gone.
func (r *clearRun) clearOne(ctx context.Context, log hardwareLog) error {
	// Reading and saving all logs can take minutes, in which more events may have come.
	entries, err := log.read(ctx)
	if err != nil {
		return notSent(err)
	}
	if late := entriesNotIn(r.saved.Entries, entries); len(late) > 0 {
		r.saved.Entries = append(r.saved.Entries, late...)
		if err := r.save(ctx); err != nil {
			return notSent(err)
		}
	}
	if len(entries) == 0 {
		return nil // it showed the entries of another log, which has been cleared
	}

	// A log need not be empty afterwards. Most get an entry that tells of the clearing.
	err = proveWrite(ctx, "the request to clear "+log.name, log.clear(ctx), func(ctx context.Context) (string, error) {
		now, err := log.read(ctx)
		if left := len(entries) - len(entriesNotIn(now, entries)); left > 0 {
			return fmt.Sprintf("%d of its %d entries are still there", left, len(entries)), err
		}
		return "", err
	})
	if err != nil {
		return err
	}
	r.result.Cleared = append(r.result.Cleared, log.name)
	r.result.Entries += len(entries)
	return nil
}

// entriesNotIn returns those of the entries that known lacks. An id alone tells nothing, since
// ids start again after a clearing.
func entriesNotIn(known, entries []SavedEntry) []SavedEntry {
	type key struct {
		log, id, message string
		time             time.Time
	}
	keyOf := func(e SavedEntry) key { return key{log: e.Log, id: e.ID, message: e.Message, time: e.Time.UTC()} }
	isKnown := make(map[key]bool, len(known))
	for _, e := range known {
		isKnown[keyOf(e)] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e SavedEntry) bool { return isKnown[keyOf(e)] })
}
