package bmc

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A redfishDriver is the driver for Redfish. It reads the system and its reset types at
// most once in a visit.
type redfishDriver struct {
	bmc  *BMC
	conn *redfish.Conn
	// cachedSystem is nil until system has read it.
	cachedSystem *redfish.System
	// cachedResets is nil until allowedResets has read them.
	cachedResets []string
}

// newRedfishDriver uses basic authentication if the session is nil.
func (b *BMC) newRedfishDriver(ctx context.Context, session *redfish.Session) *redfishDriver {
	conn := redfish.New(redfish.Config{
		Address:    b.httpsAddress(),
		Username:   b.credential.Username,
		Password:   b.credential.Password,
		Timeout:    b.client.options.Redfish.Timeout,
		Dial:       b.client.options.Redfish.Dial,
		TLS:        b.tlsConfig(ctx),
		Session:    session,
		Restricted: b.client.options.Restricted,
	})
	return &redfishDriver{bmc: b, conn: conn}
}

// systemPath returns the path of the node's system, or "" if the endpoint does not give it.
func (b *BMC) systemPath() string {
	name := cmp.Or(b.endpoint.System, b.endpoint.SystemPath)
	if name == "" || strings.HasPrefix(name, "/") {
		return name
	}
	return redfish.Root + "/Systems/" + url.PathEscape(name)
}

// system returns the node's system, as it was when the visit first asked for it.
func (d *redfishDriver) system(ctx context.Context) (*redfish.System, error) {
	if d.cachedSystem != nil {
		return d.cachedSystem, nil
	}
	s, err := d.findSystem(ctx)
	if err != nil {
		return nil, err
	}
	d.cachedSystem = s
	return s, nil
}

// findSystem reads the system at the configured path, or else at the remembered path, or
// else discovers it.
func (d *redfishDriver) findSystem(ctx context.Context) (*redfish.System, error) {
	if path := d.bmc.systemPath(); path != "" {
		s, err := d.conn.System(ctx, path)
		if redfish.Absent(err) {
			err = fault.Errorf(fault.Usage, "%w; correct the node's redfishSystem attribute, or systemPath", err)
		}
		return s, err
	}

	paths := d.bmc.client.systemPaths
	remembered, _ := paths.get(d.bmc.address()) // a damaged file only costs a request
	if remembered != "" {
		s, err := d.conn.System(ctx, remembered)
		if !redfish.Absent(err) {
			return s, err
		}
	}

	s, err := d.conn.Discover(ctx)
	if err != nil {
		return nil, err
	}
	paths.put(d.bmc.address(), s.Path)
	return s, nil
}
