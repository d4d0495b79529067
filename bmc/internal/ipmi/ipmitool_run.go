package ipmi

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// readSecrets takes the lines of secretLines from stdin to where ipmitool -E and -K look.
	// The key comes in octal escapes, and the dot keeps a line break at its end.
	readSecrets = withSbin + `unset IPMITOOL_PASSWORD; IFS= read -r IPMI_PASSWORD; read -r IPMI_KGKEY; ` +
		`IPMI_KGKEY=$(printf "$IPMI_KGKEY."); IPMI_KGKEY=${IPMI_KGKEY%.}; export IPMI_PASSWORD IPMI_KGKEY; `

	// fanScript runs the script $2 for each job on its stdin, $1 jobs at a time. A line
	// with the jobs' input comes before them.
	fanScript = readSecrets + `read -r JOB_INPUT; export JOB_INPUT; exec xargs -0 -n 1 -P "$1" sh -c "$2" sh`

	// jobScript runs one job, given as the quoted words ID DUMP COMMAND...
	//
	// Each line that it prints starts with the ID and a letter: s for start, o for stdout,
	// e for stderr, x for the exit status and d for done. The lines are short, so that they
	// stay whole in the pipe that all jobs share. If the first line cannot be written,
	// nobody listens any more, and exit 255 has xargs start no further job.
	jobScript = `eval "set -- $1"; id=$1 dump=$2; shift 2; echo "$id s" || exit 255
tag() { while IFS= read -r line || [ -n "$line" ]; do printf '%s %s %.401s\n' "$id" "$1" "$line"; done; }
run() {
	[ "$dump" = true ] || { echo "$JOB_INPUT" | "$@"; return; }
	file=$(mktemp) || return; "$@" "$file" >/dev/null && od -An -v -tx1 "$file"; status=$?; rm -f "$file"; return $status
}
{ { said=$(run "$@" 2>&1 >&3); echo "$id x $?" >&4; printf %s "$said" | tag e >&4; } 3>&1 | tag o; } 4>&1
echo "$id d"`
)

// runIpmitool does jobs that have the same secrets, with one ipmitool process each.
func (t *Tools) runIpmitool(ctx context.Context, jobs []*job) {
	var input strings.Builder
	input.WriteString(jobs[0].config.secretLines() + jobs[0].input + "\n")
	for id, j := range jobs {
		words := []string{strconv.Itoa(id), strconv.FormatBool(j.dump)}
		words = append(words, t.ipmitoolArgs(j)...)
		input.WriteString(transport.Quote(words...) + "\x00")
	}
	rounds := len(jobs)/t.Limit + 1

	command := transport.Script(fanScript, strconv.Itoa(t.Limit), jobScript)
	command.Stdin = strings.NewReader(input.String())
	command.Timeout = time.Duration(rounds) * walkTimeout
	output, err := transport.Output(ctx, t.Runner, t.Target, "ipmitool", command)

	done := fillInResults(jobs, string(output))
	for id, j := range jobs {
		if !done[id] {
			j.err = t.noResultError(j, "ipmitool", err)
		}
	}
}

// secretLines returns what readSecrets expects on its stdin.
func (c Config) secretLines() string {
	key, _ := c.key() // Check has seen it
	var escaped strings.Builder
	for _, b := range key {
		fmt.Fprintf(&escaped, `\%03o`, b)
	}
	return c.Password.Reveal() + "\n" + escaped.String() + "\n"
}

// checkKeyForIpmitool refuses a Kg key that a variable cannot hold.
func (c Config) checkKeyForIpmitool() error {
	if key, _ := c.key(); slices.Contains(key, 0) {
		return notSent(fault.Errorf(fault.Usage, "ipmitool takes a Kg key with a zero byte only on its command line, "+
			"where every user would see it; change the key, or use the backend ipmipower, which does power alone"))
	}
	return nil
}

// fillInResults hands each line of jobScript to its job, and reports which jobs are done.
func fillInResults(jobs []*job, output string) []bool {
	done := make([]bool, len(jobs))
	for line := range strings.Lines(output) {
		idText, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		letter, text, _ := strings.Cut(rest, " ")
		id, err := strconv.Atoi(idText)
		if err != nil || id < 0 || id >= len(jobs) {
			continue
		}
		j := jobs[id]
		switch letter {
		case "o":
			j.stdout = append(j.stdout, cutLine(text))
		case "e":
			j.stderr = append(j.stderr, cutLine(text))
		case "x":
			j.exit, _ = strconv.Atoi(text) // the shell wrote the number
		case "d":
			done[id] = true
		}
	}
	return done
}

// ipmitoolArgs returns the command line of a job. No secret is part of it.
func (t *Tools) ipmitoolArgs(j *job) []string {
	config := j.config
	args := []string{t.Ipmitool, "-H", config.Host, "-p", strconv.Itoa(config.Port), "-U", config.Username, "-E"}
	args = append(args, "-L", strings.ToUpper(config.Privilege))
	if config.Kg.Reveal() != "" {
		args = append(args, "-K")
	}
	if config.V15 {
		args = append(args, "-I", "lan")
	} else {
		args = append(args, "-I", "lanplus", "-C", strconv.Itoa(j.suite))
	}
	// With n tries of growing length, ipmitool gives up on a silent BMC after n(n+1) seconds.
	firstWait := 1
	tries := max(1, int(math.Sqrt(config.Timeout.Seconds())))
	if j.changes || !config.mayResendLogin() {
		firstWait = int(math.Ceil(config.Timeout.Seconds()))
		tries = 1
	}
	args = append(args, "-N", strconv.Itoa(firstWait), "-R", strconv.Itoa(tries))
	return append(args, j.args...)
}
