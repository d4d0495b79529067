package dhcp

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func FuzzLogLinesKeepTheirNodeAndTime(f *testing.F) {
	f.Add("Feb 29 10:00:00 n1 dhcpd[8]: DHCPDISCOVER from 02:00:00:00:00:0A via eth0", uint32(0))
	f.Add("2026-01-02 03:04:05.678 INFO [kea-dhcp4.leases/1] DHCP4_LEASE_ALLOC [hwtype=1 02:00:00:00:00:0a]", uint32(86400))
	f.Fuzz(func(t *testing.T, line string, age uint32) {
		const mac = "02:00:00:00:00:0a"
		if (logKeys{mac: "n1"}).nodeIn(line) != "" {
			assert.Contains(t, strings.ToLower(line), mac)
		}
		now := time.Date(2028, 3, 1, 0, 30, 0, 0, time.FixedZone("", 2*3600))
		if read := logTime(line, now); !read.IsZero() && line[0] > '9' {
			assert.True(t, read.Before(now.Add(24*time.Hour)), "a stamp with no year is not of the future")
		}
		written := now.Add(-time.Duration(age%(364*86400)) * time.Second)
		for _, layout := range []string{time.Stamp, time.DateTime, time.RFC3339, "2006-01-02T15:04:05Z0700"} {
			assert.WithinDuration(t, written, logTime(written.Format(layout)+" "+line, now), 0, layout)
		}
	})
}
