package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Manager is the BMC itself, or another controller behind it.
type Manager struct {
	Link
	ManagerType   string
	LastResetTime string
	Status        struct{ State string }
	Links         struct{ ManagerForServers []Link }
	Actions       struct {
		Reset resetAction `json:"#Manager.Reset"`
	}
}

// SameAs reports whether both are one manager.
func (m Manager) SameAs(other Manager) bool { return m.is(other.Link) }

// ManagerToRestart returns the manager of a system that has a reset action. It never guesses
// among several. For a system that could not be read, s is the zero System.
func (c *Conn) ManagerToRestart(ctx context.Context, s *System) (Manager, error) {
	links := s.Links.ManagedBy
	if len(links) == 0 {
		var err error
		links, err = c.links(ctx, Root+"/Managers")
		if IgnoreAbsent(err) != nil {
			return Manager{}, err
		}
	}
	var managers []Manager
	for _, link := range links {
		var m Manager
		if err := IgnoreAbsent(c.Read(ctx, link.Path, &m)); err != nil {
			return Manager{}, err
		}
		m.Link = link
		if m.Actions.Reset.Target != "" && (len(s.Links.ManagedBy) > 0 || m.mayManage(s)) {
			managers = append(managers, m)
		}
	}
	isOtherKind := func(m Manager) bool { return m.ManagerType != "BMC" }
	if bmcs := slices.DeleteFunc(slices.Clone(managers), isOtherKind); len(bmcs) > 0 {
		managers = bmcs
	}

	switch len(managers) {
	case 0:
		return Manager{}, fault.Mark(errors.New("this BMC offers no restart of itself over Redfish"), errors.ErrUnsupported)
	case 1:
		return managers[0], nil
	}
	var ids []string
	for _, m := range managers {
		ids = append(ids, m.Base())
	}
	return Manager{}, fmt.Errorf("any of the managers %s may be this node's; post Manager.Reset to the right one",
		fault.Excerpt(strings.Join(ids, ", "), 200))
}

// mayManage is false if the manager lists its systems, and s is not among them.
func (m Manager) mayManage(s *System) bool {
	systems := m.Links.ManagerForServers
	return s.Path == "" || len(systems) == 0 || slices.ContainsFunc(systems, s.is)
}

// RestartType returns the gentlest reset type that restarts the manager. Other types may leave
// the manager off, or cut the power of its nodes.
func (c *Conn) RestartType(ctx context.Context, m Manager) (string, error) {
	const graceful, forced = "GracefulRestart", "ForceRestart"
	types, err := c.typesOf(ctx, m.Actions.Reset)
	switch {
	case err != nil:
		return "", err
	case len(types) == 0 || slices.Contains(types, graceful):
		return graceful, nil
	case slices.Contains(types, forced):
		return forced, nil
	}
	err = fmt.Errorf("this BMC offers no restart of itself, only %s", fault.Excerpt(strings.Join(types, ", "), 200))
	return "", fault.Mark(err, errors.ErrUnsupported)
}

// RestartManager sends the reset action, once. A task is not followed, since it ends with its BMC.
func (c *Conn) RestartManager(ctx context.Context, m Manager, resetType string) error {
	target, err := c.localPath(m.Actions.Reset.Target)
	if err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	body, err := json.Marshal(map[string]string{"ResetType": resetType})
	if err != nil {
		return err
	}
	_, err = c.handOver(ctx, request{method: http.MethodPost, link: target, body: body})
	return err
}

// ProbeManager reads a manager once. Unlike [Conn.Read] it does not wait for a busy
// BMC, since the caller wants to see that the BMC is away.
func (c *Conn) ProbeManager(ctx context.Context, link Link) (Manager, error) {
	var m Manager
	reply, err := c.followRedirects(ctx, link.Path)
	if err != nil {
		return m, err
	}
	err = decode(link.Path, reply.Body, &m)
	return m, err
}
