package view

import (
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

// Tunnel is the JSON of a tunnel's definition.
type Tunnel struct {
	Name        string   `json:"name"`
	Remote      string   `json:"remote"`
	Subnets     []string `json:"subnets"`
	Excludes    []string `json:"excludes"`
	DNS         bool     `json:"dns"`
	Method      string   `json:"method,omitempty"`
	Options     []string `json:"options"`
	Description string   `json:"description"`
	Error       string   `json:"error,omitempty"` // why it cannot be started
}

// Tunnels is the result of tunnel list.
func Tunnels(tunnels []tunnel.Tunnel) render.Result {
	rows := make([]Tunnel, len(tunnels))
	table := render.NewTable("NAME", "REMOTE", "SUBNETS", "EXCLUDES?", "+DNS", "+METHOD", "+OPTIONS", "DESCRIPTION?", "ERROR?")
	for i, t := range tunnels {
		rows[i] = Tunnel{
			Name:        t.Name,
			Remote:      t.Destination(),
			Subnets:     t.Subnets,
			Excludes:    t.Excludes,
			DNS:         t.DNS,
			Method:      t.Method,
			Options:     t.Options,
			Description: t.Description,
			Error:       ErrorText(t.Check()),
		}
		table.Add(t.Name, t.Destination(), strings.Join(t.Subnets, ","), strings.Join(t.Excludes, ","),
			strconv.FormatBool(t.DNS), t.Method, strings.Join(t.Options, " "), t.Description, rows[i].Error)
	}
	return render.Result{Value: rows, Table: table}
}

// TunnelStatus is the JSON of how a tunnel is now.
type TunnelStatus struct {
	Name    string       `json:"name"`
	State   tunnel.State `json:"state"`
	PID     int          `json:"pid,omitempty"`
	Since   time.Time    `json:"since,omitzero"`
	Remote  string       `json:"remote"`
	Subnets []string     `json:"subnets"`
}

// TunnelStatuses is the result of tunnel status, start and stop.
func TunnelStatuses(statuses ...tunnel.Status) render.Result {
	rows := make([]TunnelStatus, len(statuses))
	table := render.NewTable("NAME", "STATE", "PID?", "SINCE?", "REMOTE", "SUBNETS")
	for i, s := range statuses {
		rows[i] = TunnelStatus{
			Name:    s.Name,
			State:   s.State,
			PID:     s.PID,
			Since:   s.Since.UTC().Truncate(time.Second),
			Remote:  s.Destination(),
			Subnets: s.Subnets,
		}
		var pid, since string
		if s.State == tunnel.Running {
			pid = strconv.Itoa(s.PID)
			since = s.Since.Format("2006-01-02T15:04:05")
		}
		table.Add(s.Name, string(s.State), pid, since, s.Destination(), strings.Join(s.Subnets, ","))
	}
	return render.Result{Value: rows, Table: table}
}
