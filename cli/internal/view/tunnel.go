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

func newTunnel(t tunnel.Tunnel) Tunnel {
	return Tunnel{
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
}

func (t Tunnel) cells(row *render.Row) {
	row.Cell("NAME", t.Name)
	row.Cell("REMOTE", t.Remote)
	row.Cell("SUBNETS", commas(t.Subnets))
	row.Cell("EXCLUDES?", commas(t.Excludes))
	row.Cell("+DNS", strconv.FormatBool(t.DNS))
	row.Cell("+METHOD", t.Method)
	row.Cell("+OPTIONS", strings.Join(t.Options, " "))
	row.Cell("DESCRIPTION?", t.Description)
	row.Cell("ERROR?", t.Error)
}

// Tunnels is the result of tunnel list.
func Tunnels(tunnels []tunnel.Tunnel) render.Result {
	return list(convert(tunnels, newTunnel))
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

func newTunnelStatus(s tunnel.Status) TunnelStatus {
	return TunnelStatus{
		Name:    s.Name,
		State:   s.State,
		PID:     s.PID,
		Since:   s.Since.UTC().Truncate(time.Second),
		Remote:  s.Destination(),
		Subnets: s.Subnets,
	}
}

func tunnelStatusCells(s tunnel.Status, row *render.Row) {
	running := s.State == tunnel.Running
	row.Cell("NAME", s.Name)
	row.Cell("STATE", string(s.State))
	row.Cell("PID?", textIf(running, strconv.Itoa(s.PID)))
	row.Cell("SINCE?", textIf(running, s.Since.Format("2006-01-02T15:04:05")))
	row.Cell("REMOTE", s.Destination())
	row.Cell("SUBNETS", commas(s.Subnets))
}

// TunnelStatuses is the result of tunnel status, start and stop.
func TunnelStatuses(statuses ...tunnel.Status) render.Result {
	return render.Result{
		Value: convert(statuses, newTunnelStatus),
		Table: render.TableOf(statuses, tunnelStatusCells),
	}
}
