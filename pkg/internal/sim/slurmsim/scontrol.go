package slurmsim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type reservation struct {
	name, users, flags string
	nodes              []*node
	start, end         time.Time
}

func (c *Cluster) scontrol(r *request) error {
	words := append(slices.Clip(r.Operands), "", "")
	switch command := strings.ToLower(words[0] + " " + words[1]); {
	case command == "ping ":
		r.printf("Slurmctld(primary) at %s is UP\n", c.login.Name)
	case command == "show config":
		r.printf("Configuration data as of %s\nClusterName             = %s\n", r.time(c.now, ""), c.name)
		r.printf("SLURM_VERSION           = 22.05.8\n")
	case command == "show reservation" && r.Has("o"):
		c.showReservations(r)
	case command == "show node" && r.Has("o"):
		return c.showNodes(r, words[2])
	case command == "create reservation":
		return c.createReservation(r)
	case strings.HasPrefix(command, "delete reservationname="):
		_, name, _ := strings.Cut(words[1], "=")
		return c.deleteReservation(name)
	case words[0] == "update" && len(r.Operands) == 3 && strings.HasPrefix(strings.ToLower(words[2]), "comment="):
		return c.setComment(words[1], words[2][len("comment="):])
	case words[0] == "update":
		return c.updateNodes(r)
	case words[0] == "suspend":
		i := slices.IndexFunc(c.jobs, func(j *job) bool { return j.state == running && j.label() == words[1] })
		if i < 0 {
			return errors.New("error: Invalid job id specified")
		}
		c.jobs[i].moveTo(suspended, c.now)
		c.record("suspend job %s", words[1])
	default:
		return notSimulated(fmt.Sprintf("the command %q", strings.TrimSpace(command)))
	}
	return nil
}

// updateNodes goes on after a node that it refuses, as the real one does.
func (c *Cluster) updateNodes(r *request) error {
	values, err := settings(r.Operands[1:], "nodename,state,reason")
	if err != nil {
		return err
	}
	state := strings.ToLower(values["state"])
	switch {
	case !inList("drain,down,resume", state):
		return notSimulated(fmt.Sprintf("the state %q", state))
	case state != "resume" && values["reason"] == "":
		return errors.New("error: You must specify a reason when DOWNING or DRAINING a node. Request denied")
	}
	nodes, allKnown := c.findNodes(values["nodename"])
	if !allKnown {
		err = errors.New("slurm_update error: Invalid node name specified")
	}
	var changed []*node
	for _, n := range nodes {
		switch {
		case state != "resume":
			n.drain = n.drain || state == "drain"
			n.down = n.down || state == "down"
			n.reason = values["reason"]
			n.reasonUser = r.user
			n.reasonTime = c.now
		case n.drain || n.down:
			n.drain = false
			n.down = false
			n.reason = ""
			n.reasonUser = ""
			n.reasonTime = time.Time{}
		default:
			err = errors.New("slurm_update error: Invalid node state specified")
			continue
		}
		changed = append(changed, n)
	}
	if len(changed) > 0 {
		c.record("%s %s", state, hostlist(changed))
	}
	return err
}

func (c *Cluster) setComment(nodeName, comment string) error {
	values, err := settings([]string{nodeName}, "nodename")
	if err != nil {
		return err
	}
	nodes, allKnown := c.findNodes(values["nodename"])
	for _, n := range nodes {
		n.comment = comment
	}
	if len(nodes) > 0 {
		c.record("comment %s", hostlist(nodes))
	}
	if !allKnown {
		return errors.New("slurm_update error: Invalid node name specified")
	}
	return nil
}

func (c *Cluster) showReservations(r *request) {
	if len(c.reservations) == 0 {
		r.printf("No reservations in the system\n")
	}
	for _, v := range c.reservations {
		r.printf("ReservationName=%s StartTime=%s EndTime=%s Duration=%s Nodes=%s NodeCnt=%d Flags=%s,SPEC_NODES Users=%s Accounts=(null) State=%sACTIVE\n",
			v.name, r.time(v.start, ""), r.time(v.end, ""), clock(v.end.Sub(v.start)), hostlist(v.nodes), len(v.nodes),
			v.flags, v.users, when(v.start.After(c.now), "IN"))
	}
}

func (c *Cluster) createReservation(r *request) error {
	values, err := settings(r.Operands[2:], "reservationname,nodes,starttime,duration,users,flags")
	if err != nil {
		return err
	}
	v := reservation{
		name:  values["reservationname"],
		users: values["users"],
		flags: strings.ToUpper(values["flags"]),
		start: c.now,
	}
	seconds, startErr := strconv.ParseInt(strings.TrimPrefix(values["starttime"], "uts"), 10, 64)
	if startErr == nil {
		v.start = time.Unix(seconds, 0)
	} else if values["starttime"] != "now" {
		return notSimulated("a start other than now or utsSECONDS")
	}
	duration, err := parseLimit(values["duration"])
	if err != nil {
		return err
	}
	nodes, allKnown := c.findNodes(values["nodes"])
	v.nodes = nodes
	v.end = v.start.Add(duration)
	switch {
	case v.flags != "MAINT,IGNORE_JOBS" || v.name == "" || v.users == "":
		return notSimulated("a reservation without a name, users and Flags=MAINT,IGNORE_JOBS")
	case !allKnown, c.findReservation(v.name) >= 0:
		return fmt.Errorf("error creating the reservation: %s", cmp.Or(when(allKnown, "Duplicate reservation name"), "Invalid node name specified"))
	}
	c.reservations = append(c.reservations, v)
	c.record("create reservation %s", v.name)
	r.printf("Reservation created: %s\n", v.name)
	return nil
}

func (c *Cluster) findReservation(name string) int {
	return slices.IndexFunc(c.reservations, func(v reservation) bool { return v.name == name })
}

func (c *Cluster) deleteReservation(name string) error {
	i := c.findReservation(name)
	if i < 0 {
		return fmt.Errorf("delete_reservation %s: Requested reservation is invalid", name)
	}
	c.reservations = slices.Delete(c.reservations, i, i+1)
	c.record("delete reservation %s", name)
	return nil
}

func (c *Cluster) showNodes(r *request, list string) error {
	nodes, allKnown := c.findNodes(cmp.Or(list, "ALL"))
	if !allKnown {
		return fmt.Errorf("node %s not found", list)
	}
	for _, n := range nodes {
		r.printf("NodeName=%s CPUAlloc=%d CPUTot=%d State=%s BootTime=%s SlurmdStartTime=%s%s\n", n.Name, n.allocated, nodeCPUs,
			strings.ToUpper(n.completeState()), r.time(n.booted, "None"), r.time(n.slurmdStarted, "None"), when(n.reason != "", " Reason="+n.reason))
	}
	return nil
}
