package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// decodeScalar fills a duration, a number, a boolean or a string.
func (d *decoder) decodeScalar(v *yamltree.Value, into reflect.Value, key *Key) error {
	switch {
	case into.Type() == durationType:
		duration, err := durationOf(v, key)
		into.SetInt(int64(duration))
		return err
	case into.Kind() == reflect.Int:
		n, err := intOf(v, key)
		into.SetInt(n)
		return err
	case into.Kind() == reflect.Bool:
		b, err := boolOf(v)
		into.SetBool(b)
		return err
	}
	text, err := d.textOf(v, key)
	into.SetString(text)
	return err
}

func durationOf(v *yamltree.Value, key *Key) (time.Duration, error) {
	if key.Zero == "none" && strings.EqualFold(v.Text, "none") {
		return 0, nil
	}
	duration, err := ParseDuration(v.Text)
	if err == nil && duration == 0 && key.Zero != "ok" {
		return 0, fmt.Errorf("must be more than 0%s", leaveOutAdvice(key))
	}
	return duration, err
}

func intOf(v *yamltree.Value, key *Key) (int64, error) {
	n, err := strconv.ParseInt(v.Text, 10, 32)
	if err != nil || v.Quoted {
		return 0, fmt.Errorf("must be a whole number without quotes, not %q", v.Text)
	}
	least := int64(1)
	if key.Zero == "ok" {
		least = 0
	}
	if n < least {
		return 0, fmt.Errorf("must be at least %d%s", least, leaveOutAdvice(key))
	}
	return n, nil
}

func boolOf(v *yamltree.Value) (bool, error) {
	isTrue := strings.EqualFold(v.Text, "true")
	isFalse := strings.EqualFold(v.Text, "false")
	if v.Quoted || (!isTrue && !isFalse) {
		return isTrue, fmt.Errorf("must be true or false without quotes, not %q", v.Text)
	}
	return isTrue, nil
}

// leaveOutAdvice ends the message about a value that is zero or empty, but may not be.
func leaveOutAdvice(key *Key) string {
	hint := "; leave the key out"
	if key.Default != "" {
		hint += " for its default, " + key.Default
	}
	if key.Zero == "none" && key.Default != "none" {
		hint += ", or write none for no limit"
	}
	return hint
}

// textOf checks text against the key's tags, and returns it as it is to be stored.
func (d *decoder) textOf(v *yamltree.Value, key *Key) (string, error) {
	if v.Text == "" {
		return "", checkMayBeEmpty(key)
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
		return v.Text, nil
	case "role", "credential":
		d.references = append(d.references, reference{kind: key.Is, path: d.here(), value: v})
		return v.Text, nil
	case "path", "program":
		// A program without a slash is looked for on the PATH.
		isPath := key.Is == "path" || strings.Contains(v.Text, "/")
		if isPath && d.paths != nil {
			return d.paths.absolute(v), nil
		}
		return v.Text, nil
	case "nodes":
		return nodeset.WithCommas(v.Text), CheckNodeSet(v.Text)
	}
	return v.Text, formats[key.Is](v.Text)
}

// checkMayBeEmpty refuses empty text for a key that has a default or is needed, and for
// an element of a list or mapping that has a format.
func checkMayBeEmpty(key *Key) error {
	isElement := key.Type != nil && key.Type.Kind() != reflect.String
	switch {
	case key.Default != "":
		return fmt.Errorf("must not be empty%s", leaveOutAdvice(key))
	case !isElement && key.Need, isElement && key.Is != "" && key.Zero != "ok":
		return errors.New("must not be empty")
	}
	return nil
}
