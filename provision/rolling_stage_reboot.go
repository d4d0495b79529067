package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	bootIDFile = "/proc/sys/kernel/random/boot_id"
	// longestBootID keeps whatever else a node may print out of the journal.
	longestBootID = 64
)

// rebootScript reboots at most once for the boot id $1, however often it is run. The directory $2
// says that the reboot has been asked for. A node that cannot make the directory still reboots.
const rebootScript = `id=$(cat ` + bootIDFile + `) || exit
[ "$id" = "$1" ] && [ ! -d "$2" ] || exit 0
mkdir "$2" 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
reboot && exit
status=$?
[ "$status" -gt 128 ] || rm -rf "$2"
exit "$status"`

// askedScript prints yes if rebootScript has done its work, and no otherwise.
const askedScript = `id=$(cat ` + bootIDFile + `) || exit
if [ "$id" = "$1" ] && [ ! -d "$2" ]; then echo no; else echo yes; fi`

func (r *rollingRun) rebootStages() []Stage {
	waitText := fmt.Sprintf("wait up to %v for a new boot id", r.waitTimeout())
	return []Stage{
		{
			Name:    StageBootID,
			Prepare: r.prepareWith("", Step{Each: r.rememberBootID}),
		},
		{
			Name:         StageReboot,
			Irreversible: true,
			Restarts:     true,
			Prepare:      r.prepareWith("reboot", Step{Each: r.reboot, Arrived: r.rebootArrived}),
		},
		{
			Name:    StageAwaitBoot,
			Prepare: r.prepareWith(waitText, Step{Each: r.awaitBoot}),
		},
	}
}

// rememberBootID puts the arguments of rebootScript among the node's facts.
func (r *rollingRun) rememberBootID(ctx context.Context, n *Node) error {
	id, err := r.readBootID(ctx, n)
	if err != nil {
		return err
	}
	n.keep(FactBootID, id)
	n.keep(factRebootMark, r.newRemotePath("/run"))
	return nil
}

func (r *rollingRun) readBootID(ctx context.Context, n *Node) (string, error) {
	id, err := r.output(ctx, n, "cat", transport.Command{Argv: []string{"cat", bootIDFile}})
	if err != nil {
		return "", err
	}
	if id == "" || len(id) > longestBootID {
		return "", errors.New(bootIDFile + " holds no boot id")
	}
	return id, nil
}

func (r *rollingRun) reboot(ctx context.Context, n *Node) error {
	request := transport.Script(rebootScript, n.Facts[FactBootID], n.Facts[factRebootMark])
	request.RunToEnd = true
	_, err := r.output(ctx, n, "reboot", request)
	if exitedByItself(err) && r.lacksRoot(ctx, n) {
		return fault.Mark(fmt.Errorf("%w; it takes root", err), ErrNeedsRoot)
	}
	return ignoreLostAnswer(err)
}

// lacksRoot reports whether commands on the node may run as another account than root. It asks the
// node, since the account may come from the ssh configuration.
func (r *rollingRun) lacksRoot(ctx context.Context, n *Node) bool {
	if r.Sudo || r.User == "root" {
		return false
	}
	id, err := r.output(ctx, n, "id", transport.Command{Argv: []string{"id", "-u"}})
	return err != nil || id != "0"
}

// rebootArrived is the [Step.Arrived] of a reboot.
func (r *rollingRun) rebootArrived(ctx context.Context, n *Node) (bool, error) {
	question := transport.Script(askedScript, n.Facts[FactBootID], n.Facts[factRebootMark])
	answer, err := r.outputOnceUp(ctx, n, question)
	return answer != "no", err
}

// awaitBoot waits until a login shows another boot id than the one among the node's facts.
func (r *rollingRun) awaitBoot(ctx context.Context, n *Node) error {
	return r.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		id, err := r.readBootID(ctx, n)
		if err != nil {
			return false, err
		}
		if id == n.Facts[FactBootID] {
			return false, errors.New("it still has its old boot id")
		}
		return true, nil
	})
}
