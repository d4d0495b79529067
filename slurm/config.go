package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// Config holds the settings of a site that decide what is safe there.
type Config struct {
	// File is the slurm.conf that was read because the controller did not answer.
	// It is empty if the settings are the controller's.
	File string
	// Version is the controller's. If File is set, it is the version of the clients.
	Version Version
	// SlurmUser is the name of the account that runs the controller.
	SlurmUser string
	// Hooks are the site's prologs, epilogs and filters, in the order in which a job runs them.
	Hooks Hooks
	// PrivateData names what only an operator may see, in lower case, such as "jobs".
	PrivateData []string
	PowerSaving PowerSaving
	RateLimit   RateLimit
}

// Config returns the site's settings. If the controller does not answer, it reads
// slurm.conf on the client's host, with the files that it includes. Each call asks anew.
func (c *Client) Config(ctx context.Context) (Config, error) {
	config, err := c.controllerConfig(ctx)
	if err == nil || !shouldTryFile(ctx, err) {
		return config, err
	}
	config, fileErr := c.fileConfig(ctx)
	if fileErr != nil {
		return Config{}, noSettings(err, fileErr)
	}
	return config, nil
}

// shouldTryFile reports whether to read slurm.conf after the controller's error. A host
// that was not reached cannot be asked for the file either.
func shouldTryFile(ctx context.Context, err error) bool {
	return ctx.Err() == nil && !errors.Is(err, fault.ErrNotSent)
}

// noSettings returns the error for when both the controller and slurm.conf have failed.
func noSettings(controllerErr, fileErr error) error {
	return fmt.Errorf("%w; and slurm.conf cannot be read: %w", controllerErr, fileErr)
}

// controllerSettings returns what "scontrol show config" prints.
func (c *Client) controllerSettings(ctx context.Context) (report.Settings, error) {
	output, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return nil, err
	}
	settings := report.ShownConfig(output)
	if settings.Get("ClusterName") == "" {
		return nil, c.unreadable("scontrol", errors.New("it has no ClusterName"))
	}
	return settings, nil
}

// controllerConfig asks the controller for its settings, and for its partitions if power saving is on.
func (c *Client) controllerConfig(ctx context.Context) (Config, error) {
	settings, err := c.controllerSettings(ctx)
	if err != nil {
		return Config{}, err
	}
	var partitions []report.Settings
	if settings.Get("SuspendProgram") != "" {
		// An account from which PrivateData hides partitions learns only the site's own time.
		output, err := c.run(ctx, "scontrol", "--all", "--oneliner", "show", "partition")
		if err != nil && !errors.Is(explainDenial(err), ErrPrivate) {
			return Config{}, err
		}
		for line := range strings.Lines(output) {
			partitions = append(partitions, report.Pairs(line))
		}
	}
	return newConfig(findVersion(settings.Get("SLURM_VERSION")), settings, partitions), nil
}

func newConfig(version Version, settings report.Settings, partitions []report.Settings) Config {
	config := Config{
		Version:     version,
		SlurmUser:   readSlurmUser(settings),
		Hooks:       readHooks(settings),
		PrivateData: readPrivateData(settings),
		PowerSaving: readPowerSaving(settings, partitions),
	}
	// Older controllers accept the parameter and ignore it.
	if version == (Version{}) || version.AtLeast(23, 2) {
		config.RateLimit = readRateLimit(lowerList(settings.Get("SlurmctldParameters")))
	}
	return config
}

func readSlurmUser(settings report.Settings) string {
	// The controller adds the ID, as in slurm(64030).
	name, _, _ := strings.Cut(settings.Get("SlurmUser"), "(")
	return cmp.Or(name, "root")
}

func readPrivateData(settings report.Settings) []string {
	kinds := lowerList(settings.Get("PrivateData"))
	if slices.Contains(kinds, "all") {
		return []string{"accounts", "events", "jobs", "nodes", "partitions", "reservations", "usage", "users"}
	}
	return kinds
}

// lowerList returns the comma-separated items in lower case. "none" has no items.
func lowerList(value string) []string {
	if value == "" || strings.EqualFold(value, "none") {
		return nil
	}
	return strings.Split(strings.ToLower(value), ",")
}
