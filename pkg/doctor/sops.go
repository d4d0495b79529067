package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

var sopsVersion = regexp.MustCompile(`(?m)^sops v?((\d+)\.(\d+)\.\d+)`)

func (e examination) sops(ctx context.Context, need requirement) Check {
	const name = "sops"
	fix := "install sops 3.10.0 or later, or point " + need.Setting + " at one"
	// Without the flag sops goes online. Releases that lack it are too old anyway.
	command := transport.Command{Argv: []string{need.Name, "--version", "--disable-version-check"}, Timeout: patience}
	out, err := transport.Output(ctx, e.cluster.Runner(), e.here(), need.Name, command)
	found := sopsVersion.FindStringSubmatch(string(out))
	if found == nil {
		return failed(name, cmp.Or(err, fmt.Errorf("%s does not name its version", need.Name)).Error(), fix)
	}
	major, _ := strconv.Atoi(found[2])
	minor, _ := strconv.Atoi(found[3])
	switch version := found[1]; {
	case major < 3 || major == 3 && minor < 10:
		return failed(name, "version "+version+" is too old", fix)
	case version == "3.13.2":
		return warned(name, "version 3.13.2 reports MAC mismatches in sound files", "install sops 3.13.3 or later")
	default:
		return passed(name, "version %s", version)
	}
}
