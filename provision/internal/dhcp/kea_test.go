package dhcp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKeaOptionWithClassesServesOnlyThose(t *testing.T) {
	entry := func(file string, classes ...string) string {
		list := strings.ReplaceAll(fmt.Sprintf("%q", classes), " ", ",")
		return fmt.Sprintf(`{"name": "boot-file-name", "data": %q, "client-classes": %s}`, file, list)
	}
	efi := entry("ipxe.efi", "efi")
	bios := entry("undionly.kpxe", "bios")
	const layout = `{"Dhcp4": {
		"client-classes": [{"name": "efi", "test": "option[93].hex == 7"}, {"name": "bios", "test": "option[93].hex == 0"},
			{"name": "rescue"}, {"name": "spare"}],
		"option-data": [%s],
		"subnet4": [{"subnet": "192.0.2.0/24", "option-data": [%s],
			"reservations": [{"ip-address": "192.0.2.1", "client-classes": ["rescue"], "option-data": [%s]}]}]}}`
	for _, c := range []struct{ server, subnet, host, want string }{
		{subnet: efi + "," + bios, want: "ipxe.efi undionly.kpxe"},
		{server: efi + "," + bios, want: "ipxe.efi undionly.kpxe"},
		{host: efi, server: entry("all.efi"), want: "ipxe.efi all.efi"},
		{subnet: entry("all.efi") + "," + efi, server: entry("hidden.efi"), want: "ipxe.efi all.efi"},
		{subnet: entry("rescue.efi", "spare", "rescue") + "," + efi, want: "rescue.efi"},
		{subnet: entry("spare.efi", "spare") + "," + entry("new.efi", "UNKNOWN") + "," + entry("known.efi", "KNOWN"), want: "known.efi"},
		{subnet: entry("vendor.efi", "VENDOR_CLASS_PXEClient") + "," + bios, want: "vendor.efi undionly.kpxe"},
	} {
		config, err := parseText(fmt.Sprintf(layout, c.server, c.subnet, c.host))
		require.NoError(t, err)
		assert.Equal(t, c.want, strings.Join(config.Hosts[0].BootFiles, " "), c)
	}
}
