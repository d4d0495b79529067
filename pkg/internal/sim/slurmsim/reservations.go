package slurmsim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type reservation struct {
	name  string
	users string
	flags string
	nodes []*node
	start time.Time
	end   time.Time
}

func (c *Cluster) showReservations(r *request) {
	if len(c.reservations) == 0 {
		r.printf("No reservations in the system\n")
	}
	for _, v := range c.reservations {
		state := "ACTIVE"
		if v.start.After(c.now) {
			state = "INACTIVE"
		}
		r.printf("ReservationName=%s StartTime=%s EndTime=%s ", v.name, r.time(v.start, ""), r.time(v.end, ""))
		r.printf("Duration=%s Nodes=%s NodeCnt=%d ", formatDuration(v.end.Sub(v.start)), hostlist(v.nodes), len(v.nodes))
		r.printf("Flags=%s,SPEC_NODES Users=%s Accounts=(null) State=%s\n", v.flags, v.users, state)
	}
}

func (c *Cluster) createReservation(r *request) error {
	values, err := parseSettings(r.Operands[2:], "reservationname,nodes,starttime,duration,users,flags")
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
	case !allKnown:
		return errors.New("error creating the reservation: Invalid node name specified")
	case c.findReservation(v.name) >= 0:
		return errors.New("error creating the reservation: Duplicate reservation name")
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
