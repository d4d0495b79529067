package provision_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

func TestEveryOptionSurvivesTheJournal(t *testing.T) {
	var options provision.RollingOptions
	fillEveryField(t, reflect.ValueOf(&options).Elem())
	assert.Equal(t, options, provision.StoreAndLoad(options))
}

// fillEveryField gives each field of a struct a value other than zero. Texts are the field's name.
func fillEveryField(t *testing.T, value reflect.Value) {
	for i := range value.NumField() {
		field := value.Field(i)
		switch field.Interface().(type) {
		case time.Time:
			field.Set(reflect.ValueOf(time.Unix(1, 0)))
			continue
		case map[string]int:
			field.Set(reflect.ValueOf(map[string]int{"a": 1}))
			continue
		}
		switch field.Kind() {
		case reflect.Struct:
			fillEveryField(t, field)
		case reflect.String:
			field.SetString(value.Type().Field(i).Name)
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Int, reflect.Int64:
			field.SetInt(int64(i + 1))
		case reflect.Slice:
			field.Set(reflect.ValueOf([]string{"a", "b"}))
		case reflect.Map:
			field.Set(reflect.ValueOf(map[string]string{"a": "b"}))
		default:
			t.Fatalf("no value for a %v", field.Type())
		}
	}
}

func TestTheJournalOfAReinstallStoresAnErrorWithItsHint(t *testing.T) {
	t.Parallel()
	errLocked := errors.New("locked")
	s := newSite(t, 1)
	r, err := s.Reinstall(cluster.Access{User: "root"}, provision.ReinstallOptions{Wait: true, WaitTimeout: time.Minute})
	require.NoError(t, err)
	r.Journals.Explain = func(err error) string {
		if errors.Is(err, errLocked) {
			return err.Error() + "; give the key"
		}
		return err.Error()
	}
	w, err := r.Workflow()
	require.NoError(t, err)
	w, err = w.After(provision.StageReset, stage("register", func(context.Context) error {
		return fault.Mark(errors.New("the register is locked"), errLocked, fault.ErrNotSent)
	}))
	require.NoError(t, err)

	results, _ := s.apply(t.Context(), w)
	assert.NotErrorIs(t, results[0].Err, fault.ErrNotSent, "the node was reset")
	runs, err := s.Runs().List()
	require.NoError(t, err)
	assert.Equal(t, "register: the register is locked; give the key", runs[0].Nodes[0].Detail)
}
