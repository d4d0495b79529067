package command

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimesToComeAsPeopleTypeThem(t *testing.T) {
	zone := time.FixedZone("CET", 3600)
	friday := time.Date(2026, 2, 27, 17, 30, 0, 0, zone)
	for want, texts := range map[string][]string{
		"02-28 06:00": {"06:00", "6:00", "6am", "6 AM", "06:00:00", "tomorrow 6am", "Sat 06:00", "saturday at 6:00", "2026-02-28 6am"},
		"02-27 18:30": {"18:30", "6:30pm", "today 18:30", "fri 18:30", "1h", "+60m", "in 1 hour", "now+60minutes", "2026-02-27T17:30:00Z"},
		"02-28 00:00": {"midnight", "24:00", "12am", "tomorrow", "sat", "2026-02-28", "2026-02-28 00:00"},
		"02-28 12:00": {"noon", "12pm"},
		"02-28 17:30": {"17:30", "1d"},
		"03-06 09:00": {"friday 9am"},
	} {
		for _, text := range texts {
			at, ok := parseTimeToCome(text, friday)
			assert.True(t, ok, text)
			assert.Equal(t, want, at.In(zone).Format("01-02 15:04"), text)
		}
	}
	for _, text := range []string{"", "6", "0600", "25:00", "6:60", "13pm", "-1h", "0s", "now", "today", "s", "fri soon", "2026-02-30"} {
		_, ok := parseTimeToCome(text, friday)
		assert.False(t, ok, text)
	}
}

func FuzzTimeToCome(f *testing.F) {
	f.Add("fri 6:30pm")
	now := time.Date(2026, 2, 27, 17, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if clock, ok := parseTimeOfDay(text); ok {
			at, _ := parseTimeToCome(text, now)
			assert.WithinRange(t, at, now, now.Add(24*time.Hour))
			assert.Equal(t, clock.minute, at.Minute())
		}
	})
}
