package mcp

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFoldingLosesNoRow(t *testing.T) {
	rows := []string{`{"node":"n1","a":1}`, `{"node":"n1","a":1}`, `{"node":"n2","a":1}`, `{"node":"n3","a":2}`, `7`, `{"node":5}`}
	want := []string{`{"node":"n[1-2]","a":1}`, `{"node":"n1","a":1}`, `{"node":"n3","a":2}`, `7`, `{"node":5}`}
	assert.Equal(t, want, foldRows(rows))
}

func TestOversizeRowIsDividedAndKeepsItsNode(t *testing.T) {
	sensors := slices.Repeat([]string{`{"name":"Fan"}`}, 100)
	var s splitter
	var got []string
	for _, piece := range s.split(`[{"node":"n1","sensors":`+listOf(sensors)+`}]`, 300) {
		assert.LessOrEqual(t, len(piece), 300)
		row := membersOf(elementsOf(piece)[0])
		assert.Equal(t, member{`"node"`, `"n1"`}, row[0])
		got = append(got, elementsOf(row[1].value)...)
	}
	assert.Equal(t, sensors, got)
	assert.False(t, s.hasCut)
}

func FuzzSplitGivesValidJSON(f *testing.F) {
	f.Add(`{"a":[1,2,{"node":"n1","b":"`+strings.Repeat(`é\"`, 90)+`"}],"c":{"d":[[],{}],"e":null}}`, uint8(40))
	f.Add(`[[[[[[]]]]],123456789012345678901234567890]`, uint8(0))
	f.Fuzz(func(t *testing.T, text string, room uint8) {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) != nil {
			return
		}
		var s splitter
		for _, piece := range s.split(foldLists(compact.String()), int(room)) {
			require.True(t, json.Valid([]byte(piece)), piece)
		}
	})
}
