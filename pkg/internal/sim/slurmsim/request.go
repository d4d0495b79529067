package slurmsim

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// A request is one run of a client.
type request struct {
	shell.Flags
	user       string
	timeFormat string
	out        strings.Builder
}

func (r *request) printf(format string, args ...any) { fmt.Fprintf(&r.out, format, args...) }

// allows reports whether the option, a comma-separated list, is absent or has the value.
func (r *request) allows(option, value string) bool {
	return !r.Has(option) || inList(r.Value(option, ""), value)
}

func inList(list, value string) bool { return slices.Contains(strings.Split(list, ","), value) }

// time writes a time as SLURM_TIME_FORMAT says, of which only %s is simulated.
func (r *request) time(t time.Time, none string) string {
	switch {
	case t.IsZero():
		return none
	case strings.HasPrefix(r.timeFormat, "%s"):
		return fmt.Sprint(t.Unix(), r.timeFormat[2:])
	}
	return t.UTC().Format("2006-01-02T15:04:05")
}

// errReported is a failure that the program has explained on stdout.
var errReported = errors.New("")

func notSimulated(what string) error { return fmt.Errorf("error: %s is not simulated", what) }

// program returns a Slurm client that parses the given options and then runs main.
func (c *Cluster) program(options string, main func(*request) error) shell.Program {
	return func(p *shell.Process) int {
		flags, ok := p.Flags(options, 0, shell.Many)
		if !ok {
			return 1
		}
		r := &request{Flags: flags, user: p.Files.User.Name, timeFormat: p.Env["SLURM_TIME_FORMAT"]}
		err := c.serve(r, main)
		if _, err := io.WriteString(p.Stdout(), r.out.String()); err != nil {
			return p.Fail(err)
		}
		switch {
		case errors.Is(err, errReported):
			return 1
		case err != nil:
			return p.Fail(err)
		}
		return 0
	}
}

// serve brings the cluster up to date, and runs main with the lock held.
func (c *Cluster) serve(r *request, main func(*request) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = time.Now().Truncate(time.Second)
	c.advance()
	return main(r)
}

// settings returns the KEY=VALUE words by key in lower case. A key that is not
// among the known ones is an error.
func parseSettings(words []string, known string) (map[string]string, error) {
	values := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		key = strings.ToLower(key)
		if !inList(known, key) {
			return nil, notSimulated(fmt.Sprintf("the word %q", word))
		}
		values[key] = strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`)
	}
	return values, nil
}
