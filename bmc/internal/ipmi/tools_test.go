package ipmi

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAJobIsAdmittedAgainAfterASlowAnswerForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var verdict error
		first := &job{admit: func(context.Context) error { return verdict }}
		second := &job{admit: func(context.Context) error {
			if verdict == nil {
				time.Sleep(3 * time.Second)
				verdict = errors.New("the first node has jobs")
			}
			return nil
		}}
		var ran []*job
		runAdmitted(t.Context(), []*job{first, second}, 8, func(_ context.Context, jobs []*job) { ran = jobs })
		assert.Equal(t, []*job{second}, ran)
		assert.Equal(t, verdict, first.err)
	})
}
