package bmc

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Console joins in and out to the node's serial port, over IPMI, until in ends.
// Bytes pass unchanged, so an escape key is the caller's business. An open console
// counts against no limit, and keeps no other request from its BMC.
func (b *BMC) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	if err := b.checkIPMI(); err != nil {
		return err
	}
	if b.client.options.IPMI.Version15 {
		return fault.Errorf(fault.Usage, "the console needs IPMI 2.0; change bmc.ipmi.driver")
	}
	_, err := runOne(ctx, b, func(ctx context.Context, c *call) (struct{}, error) {
		link := c.ipmiLink()
		defer link.Close(ctx)
		return struct{}{}, link.Console(ctx, in, out)
	})
	return err
}
