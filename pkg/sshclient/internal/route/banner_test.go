package route_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

func TestBannerIsOneShortEscapedLine(t *testing.T) {
	refused := resolve(t, defaults, exe1).LoginRefused("")
	assert.Equal(t, refused, route.WithBanner(refused, " \r\n"))

	err := route.WithBanner(refused, "no\r\n\x1b[2Jjobs\n")
	assert.EqualError(t, err, `login as u refused; the server said: no \x1b[2Jjobs`)
	assert.ErrorIs(t, err, fault.ErrAuth)
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))

	long := route.WithBanner(refused, strings.Repeat("notice ", 1000)+"no jobs").Error()
	assert.Less(t, len(long), 300)
	assert.True(t, strings.HasSuffix(long, "no jobs"), long)
}
