package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

func (d *decoder) decodeScalar(v *yamltree.Value, into reflect.Value, key *Key) error {
	switch {
	case into.Type() == durationType && key.Zero == "none" && strings.EqualFold(v.Text, "none"):
		return nil
	case into.Type() == durationType:
		duration, err := ParseDuration(v.Text)
		into.SetInt(int64(duration))
		if err == nil && duration == 0 && key.Zero != "ok" {
			return fmt.Errorf("must be more than 0%s", leaveOut(key))
		}
		return err
	case into.Kind() == reflect.Int:
		n, err := strconv.ParseInt(v.Text, 10, 32)
		least := int64(1)
		if key.Zero == "ok" {
			least = 0
		}
		if err != nil || v.Quoted {
			return fmt.Errorf("must be a whole number without quotes, not %q", v.Text)
		}
		if n < least {
			return fmt.Errorf("must be at least %d%s", least, leaveOut(key))
		}
		into.SetInt(n)
		return nil
	case into.Kind() == reflect.Bool:
		into.SetBool(strings.EqualFold(v.Text, "true"))
		if v.Quoted || !into.Bool() && !strings.EqualFold(v.Text, "false") {
			return fmt.Errorf("must be true or false without quotes, not %q", v.Text)
		}
		return nil
	}
	text, err := d.text(v, key)
	into.SetString(text)
	return err
}

func leaveOut(key *Key) string {
	hint := "; leave the key out"
	if key.Default != "" {
		hint += " for its default, " + key.Default
	}
	if key.Zero == "none" && key.Default != "none" {
		hint += ", or write none for no limit"
	}
	return hint
}

func (d *decoder) text(v *yamltree.Value, key *Key) (string, error) {
	if v.Text == "" {
		single := key.Type == nil || key.Type.Kind() == reflect.String
		switch {
		case key.Default != "":
			return "", fmt.Errorf("must not be empty%s", leaveOut(key))
		case single && key.Need, !single && key.Is != "" && key.Zero != "ok":
			return "", errors.New("must not be empty")
		}
		return "", nil
	}
	if len(key.Of) > 0 {
		i := slices.IndexFunc(key.Of, func(allowed string) bool { return strings.EqualFold(allowed, v.Text) })
		if i < 0 {
			return "", fmt.Errorf("must be %s, not %q", strings.Join(key.Of, " or "), v.Text)
		}
		return key.Of[i], nil
	}
	switch key.Is {
	case "":
	case "role", "credential":
		d.references = append(d.references, reference{kind: key.Is, path: d.here(), value: v})
	case "path", "program":
		if d.paths != nil && (key.Is == "path" || strings.Contains(v.Text, "/")) {
			return d.paths.absolute(v), nil
		}
	case "nodes":
		return nodeset.WithCommas(v.Text), CheckNodeSet(v.Text)
	default:
		return v.Text, formats[key.Is](v.Text)
	}
	return v.Text, nil
}
