package bmc

import (
	"context"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// A driver does things over one protocol, during one visit to a BMC. There are two:
// redfishDriver and ipmiDriver. What only Redfish can do is a method of redfishDriver alone.
type driver interface {
	power(ctx context.Context) (PowerState, error)
	// canCycle is false where firmware has no cycle, but can power off and on.
	canCycle(ctx context.Context) (bool, error)
	// sendPower sends an action, unless admit refuses. It calls admit after all else that
	// takes time.
	sendPower(ctx context.Context, action PowerAction, admit func(context.Context) error) error
	boot(ctx context.Context) (Boot, error)
	// setBoot writes the boot override, and returns what it then reads back.
	setBoot(ctx context.Context, r BootRequest) (Boot, error)
	// checkLogin proves that the BMC takes the password.
	checkLogin(ctx context.Context) error
	// setPassword sends a new password for the account that has logged in.
	setPassword(ctx context.Context, password secrets.Value) error
	// identify turns the locator light on or off.
	identify(ctx context.Context, on bool) error
	health(ctx context.Context) (Health, error)
	sensors(ctx context.Context) ([]Sensor, error)
	inventory(ctx context.Context) (Inventory, error)
	// log returns the event log, the oldest entry first.
	log(ctx context.Context) ([]LogEntry, error)
}

// An operation is the work for one node.
type operation[T any] func(ctx context.Context, c *call) (T, error)

// overAnyProtocol makes an operation of a driver's method that only reads.
func overAnyProtocol[T any](method func(driver, context.Context) (T, error)) operation[T] {
	return func(ctx context.Context, c *call) (T, error) {
		var value T
		_, err := c.read(ctx, func(d driver) (err error) {
			value, err = method(d, ctx)
			return err
		})
		return value, err
	}
}

// overRedfish makes an operation of something that IPMI cannot do.
func overRedfish[T any](method func(*redfishDriver, context.Context) (T, error)) operation[T] {
	return func(ctx context.Context, c *call) (T, error) {
		var value T
		err := c.visit(ctx, Redfish, func(d driver) (err error) {
			value, err = method(d.(*redfishDriver), ctx)
			return err
		})
		return value, err
	}
}
