package doctor

import (
	"context"
	"regexp"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// sopsVersion matches the version that sops prints, with its major and minor numbers.
var sopsVersion = regexp.MustCompile(`(?m)^sops v?((\d+)\.(\d+)\.\d+)`)

// sops checks that the program is there, and is a release that works.
func (k checker) sops(ctx context.Context, need requirement) Check {
	const name = "sops"
	fix := "install sops 3.10.0 or later, or point " + need.Setting + " at one"
	// Without --disable-version-check sops goes online. Releases that lack the flag are too old anyway.
	argv := []string{need.Name, "--version", "--disable-version-check"}
	command := transport.Command{Argv: argv, Timeout: answerTimeout}
	output, err := transport.Output(ctx, k.cluster.Runner(), k.here(), need.Name, command)
	match := sopsVersion.FindStringSubmatch(string(output))
	if match == nil && err != nil {
		return failed(name, err.Error(), fix)
	}
	if match == nil {
		return failed(name, need.Name+" does not name its version", fix)
	}

	version := match[1]
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	if major < 3 || major == 3 && minor < 10 {
		return failed(name, "version "+version+" is too old", fix)
	}
	if version == "3.13.2" {
		return warned(name, "version 3.13.2 reports MAC mismatches in sound files", "install sops 3.13.3 or later")
	}
	return passed(name, "version %s", version)
}
