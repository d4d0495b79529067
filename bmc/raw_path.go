package bmc

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// resourcePath completes a path that a person has typed.
func resourcePath(path string) (string, error) {
	if strings.HasPrefix(path, "redfish/") {
		path = "/" + path
	}
	u, err := url.Parse(path)
	if err != nil || path == "" || u.Scheme != "" || strings.HasPrefix(path, "//") {
		return "", fault.Errorf(fault.Usage,
			"%q is not a Redfish path; write one such as /redfish/v1/Systems, or Systems", path)
	}
	if !strings.HasPrefix(path, "/") {
		path = redfish.Root + "/" + path
	}
	return path, nil
}

// checkPlainResource refuses a path that a BMC might take for anything but a Redfish
// resource. Old firmware switches the power on a GET of its web pages, and some runs
// an action whatever the method is.
func checkPlainResource(path string) error {
	u, err := url.Parse(path)
	if err != nil {
		return fault.Wrap(fault.Usage, err)
	}
	segments := strings.Split(u.Path, "/")[1:]
	var cause string
	switch {
	case segments[0] != "redfish":
		cause = "is outside /redfish"
	case slices.ContainsFunc(segments, mayLeadElsewhere):
		cause = "might lead out of /redfish"
	case slices.ContainsFunc(segments, isActions):
		cause = "is an action"
	default:
		return nil
	}
	err = fault.Errorf(fault.Usage, "refused: the path %s; name a resource such as /redfish/v1/Systems", cause)
	return fault.Mark(err, fault.ErrForbidden)
}

func isActions(segment string) bool { return strings.EqualFold(segment, "Actions") }

// mayLeadElsewhere reports whether some web server takes a decoded path segment for a
// step up. Servers differ: some decode twice, read a backslash as a slash, or cut a
// segment at a semicolon or a control character.
func mayLeadElsewhere(segment string) bool {
	return strings.Contains(segment, "..") ||
		strings.ContainsAny(segment, `%\;`) ||
		strings.ContainsFunc(segment, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) })
}
