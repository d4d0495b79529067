package slurmsim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

func (c *Cluster) scontrol(r *request) error {
	words := append(slices.Clip(r.Operands), "", "") // Missing words read as empty.
	command := strings.ToLower(words[0] + " " + words[1])
	switch {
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
		c.jobs[i].setState(suspended, c.now)
		c.record("suspend job %s", words[1])
	default:
		return notSimulated(fmt.Sprintf("the command %q", strings.TrimSpace(command)))
	}
	return nil
}

// updateNodes drains, downs or resumes nodes. Like the real scontrol, it goes on after a node that it
// refuses.
func (c *Cluster) updateNodes(r *request) error {
	values, err := parseSettings(r.Operands[1:], "nodename,state,reason")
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
		c.recordEvent(n)
		changed = append(changed, n)
	}
	if len(changed) > 0 {
		c.record("%s %s", state, hostlist(changed))
	}
	return err
}

func (c *Cluster) setComment(nodeName, comment string) error {
	values, err := parseSettings([]string{nodeName}, "nodename")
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

func (c *Cluster) showNodes(r *request, list string) error {
	nodes, allKnown := c.findNodes(cmp.Or(list, "ALL"))
	if !allKnown {
		return fmt.Errorf("node %s not found", list)
	}
	for _, n := range nodes {
		state := strings.ToUpper(n.completeState())
		r.printf("NodeName=%s CPUAlloc=%d CPUTot=%d State=%s ", n.Name, n.allocated, nodeCPUs, state)
		r.printf("BootTime=%s SlurmdStartTime=%s", r.time(n.booted, "None"), r.time(n.slurmdStarted, "None"))
		if n.reason != "" {
			r.printf(" Reason=%s", n.reason)
		}
		r.printf("\n")
	}
	return nil
}
