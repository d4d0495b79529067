package secrets_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func ExampleValue() {
	password := secrets.New("hunter2")
	fmt.Printf("%q has %d bytes\n", password, len(password.Reveal()))
	// Output: [hidden] has 7 bytes
}

func TestValueIsNeverPrinted(t *testing.T) {
	secret := secrets.New("hunter2")
	holder := struct {
		Public, private secrets.Value
		Pointer         *secrets.Value
	}{secret, secret, &secret}
	var out strings.Builder
	for _, value := range []any{secret, &secret, holder, map[string]any{"list": []any{holder}}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p"} {
			fmt.Fprintf(&out, verb, value)
		}
		require.NoError(t, json.NewEncoder(&out).Encode(value))
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
	}
	assert.NotContains(t, out.String(), "hunter2")
	assert.NotContains(t, out.String(), fmt.Sprintf("%x", "hunter2"))
	assert.Empty(t, secrets.Value{}.Reveal())
}
