package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// A JobWait says why a job has not started. The start that Slurm expects is the job's Start.
type JobWait struct {
	// Explanation is the job's Reason in plain words.
	Explanation string
	// Unusable are the nodes that the job could have, if they were in service.
	Unusable Nodes
	// Reservations are the job's own if that has not begun, or else those on its nodes that it would reach into.
	Reservations []Reservation
}

// explainWaits sets the Wait of the pending jobs.
func (c *Client) explainWaits(ctx context.Context, jobs []JobDetail) error {
	var forNodes []*JobDetail
	for i, d := range jobs {
		if d.State != JobPending {
			continue
		}
		jobs[i].Wait = &JobWait{Explanation: explainReason(d.Reason)}
		if waitsForNodes(d.Reason) {
			forNodes = append(forNodes, &jobs[i])
		}
	}
	if len(forNodes) == 0 {
		return nil
	}
	nodes, err := c.Nodes(ctx, NodeFilter{})
	if err != nil {
		return err
	}
	reservations, err := c.Reservations(ctx)
	for _, d := range forNodes {
		d.findObstacles(nodes, reservations, time.Now())
	}
	return err
}

// findObstacles fills in the nodes and reservations that are in the job's way.
func (d *JobDetail) findObstacles(all Nodes, reservations []Reservation, now time.Time) {
	own := slices.IndexFunc(reservations, func(r Reservation) bool { return r.Name == d.Request.Reservation })
	var candidates Nodes
	for _, n := range all {
		if !d.couldUse(n) || (own >= 0 && !reservations[own].Nodes.Contains(n.Name)) {
			continue
		}
		candidates = append(candidates, n)
		// A node that is only reserved for maintenance shows as its reservation.
		if n.State.OutOfService() || (n.State.Unusable() && !n.State.Has(Maintenance)) {
			d.Wait.Unusable = append(d.Wait.Unusable, n)
		}
	}
	if own >= 0 {
		if !reservations[own].Active {
			d.Wait.Reservations = []Reservation{reservations[own]}
		}
		return
	}
	names := candidates.Set()
	for _, r := range reservations {
		reachesIt := r.Start.Sub(now) < cmp.Or(d.TimeLimit, Unlimited) && r.End.After(now)
		if reachesIt && !r.Nodes.Intersect(names).IsEmpty() {
			d.Wait.Reservations = append(d.Wait.Reservations, r)
		}
	}
}

// couldUse reports whether the node is one that the job may get, whatever its state.
func (d *JobDetail) couldUse(n Node) bool {
	required := d.Request.Nodes
	if required.Contains(n.Name) {
		return true
	}
	if required.Len() >= max(d.NodeCount, 1) || (d.GPUs > 0 && n.GPUs.Total == 0) {
		return false
	}
	return overlaps(strings.Split(d.Partition, ","), n.Partitions) && hasFeatures(n, d.Request.Features)
}

// hasFeatures reports whether the node meets a constraint such as a&b or a|b. Any node may meet one
// with counts or brackets, since that is about the job's nodes together.
func hasFeatures(n Node, constraint string) bool {
	if constraint == "" || strings.ContainsAny(constraint, "*[(") {
		return true
	}
	features := strings.FieldsFunc(constraint, func(r rune) bool { return strings.ContainsRune("&|,", r) })
	if strings.Contains(constraint, "|") {
		return overlaps(features, n.Features)
	}
	return !slices.ContainsFunc(features, func(feature string) bool { return !slices.Contains(n.Features, feature) })
}

// waitsForNodes reports whether a reason can come from nodes that are out of service or reserved.
func waitsForNodes(reason string) bool {
	prefixes := []string{"ReqNodeNotAvail", "Nodes required", "NodeDown", "Resources", "Priority", "Reservation"}
	return reason == "" || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(reason, prefix) })
}

// reasonWords explain Slurm's reasons, by how they begin. The first that fits counts.
var reasonWords = []struct{ prefix, words string }{
	{"Priority", "jobs with a higher priority come first"},
	{"Resources", "the nodes that it could use have too little free"},
	{"ReqNodeNotAvail, Reserved", "it would run into a reservation for maintenance; a shorter time limit may let it start"},
	{"ReqNodeNotAvail", "a node that it needs is drained, down, reserved or kept for another job"},
	{"Nodes required", "the nodes that it needs are down, drained or kept for partitions with a higher priority"},
	{"NodeDown", "a node that it needs is down"},
	{"ReservationDeleted", "its reservation was deleted, so it is held"},
	{"Reservation", "its reservation has not begun, or has no room"},
	{"DependencyNeverSatisfied", "a job that it depends on has ended in the wrong way, so it will never start"},
	{"Dependency", "a job that it depends on has not got far enough"},
	{"JobHeldUser", "it is held; its owner can let it go with scontrol release"},
	{"JobHeldAdmin", "an administrator holds it, and can let it go with scontrol release"},
	{"JobHoldMaxRequeue", "it was requeued too often, and is held"},
	{"launch failed", "it could not be launched on its node, and is held; scontrol release tries again"},
	{"job requeued in held", "it was requeued, and is held until scontrol release"},
	{"BeginTime", "its earliest start has not come; a requeued job waits for a short time too"},
	{"JobArrayTaskLimit", "as many tasks of its array run as the array allows"},
	{"PartitionTimeLimit", "its time limit is longer than its partition allows"},
	{"PartitionNodeLimit", "its partition does not allow its number of nodes, or has too few in service"},
	{"PartitionConfig", "it asks for more than its partition has or allows"},
	{"PartitionDown", "its partition is down"},
	{"PartitionInactive", "its partition is inactive"},
	{"BadConstraints", "no nodes can meet what it asks for"},
	{"Licenses", "the licenses that it needs are in use"},
	{"InvalidAccount", "its account does not exist, or is not one of its user"},
	{"InvalidQOS", "its QOS does not exist, or is not allowed for its account"},
	{"AccountNotAllowed", "its partition does not allow its account"},
	{"QOSNotAllowed", "its partition or account does not allow its QOS"},
	{"Cleaning", "its last run is still being cleaned up"},
	{"Prolog", "the prolog is running"},
	{"AssocGrp", "it would exceed a limit that all jobs of its account or user share"},
	{"Assoc", "it would exceed a limit of its user in this account"},
	{"QOSGrp", "it would exceed a limit that all jobs of its QOS share"},
	{"QOSMin", "it asks for less than its QOS demands"},
	{"QOS", "it would exceed a limit of its QOS"},
	{"Max", "it would exceed a limit of its QOS or partition"},
}

// explainReason returns a pending job's reason in plain words.
func explainReason(reason string) string {
	if reason == "" {
		return "the scheduler has given no reason yet"
	}
	for _, known := range reasonWords {
		if strings.HasPrefix(reason, known.prefix) {
			return known.words
		}
	}
	return "Slurm gives the reason " + reason
}
