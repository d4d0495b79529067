package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// rebootScript reboots at most once for the boot id $1, however often it is run. The
// directory $2 says that it has been asked for; a node that cannot make it still reboots.
const rebootScript = `id=$(cat ` + bootIDFile + `) || exit
[ "$id" = "$1" ] && [ ! -d "$2" ] || exit 0
mkdir "$2" 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
reboot && exit
status=$?
[ "$status" -gt 128 ] || rm -rf "$2"
exit "$status"`

// askedScript prints yes if rebootScript has done its work.
const askedScript = `id=$(cat ` + bootIDFile + `) || exit
if [ "$id" = "$1" ] && [ ! -d "$2" ]; then echo no; else echo yes; fi`

func (r *roller) rebootStages() []Stage {
	script := func(text string, n *Node) transport.Command {
		return transport.Script(text, n.Facts[factBootID], n.Facts[factRebootMark])
	}
	read := func(ctx context.Context, n *Node) error {
		id, err := r.Shell.bootID(ctx, n)
		if err == nil {
			n.keep(factBootID, id)
			n.keep(factRebootMark, r.placeIn("/run"))
		}
		return err
	}
	reboot := func(ctx context.Context, n *Node) error {
		request := script(rebootScript, n)
		request.RunToEnd = true
		_, err := r.Shell.say(ctx, n, "reboot", request)
		if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit <= 128 && r.lacksRoot(ctx, n) {
			return fmt.Errorf("%w; it takes root: -r or --sudo", err)
		}
		return unlessCutOff(err)
	}
	asked := func(ctx context.Context, n *Node) (bool, error) {
		answer, err := r.sayOnceUp(ctx, n, script(askedScript, n))
		return answer != "no", err
	}
	restart := r.overSSH(StageReboot, "reboot", Step{Each: reboot, Arrived: asked})
	restart.Restarts = true
	return []Stage{
		r.overSSH(StageBootID, "", Step{Each: read}),
		restart,
		r.overSSH(StageAwaitBoot, fmt.Sprintf("wait up to %v for a new boot id", r.patience()), Step{Each: r.awaitBoot}),
	}
}

// awaitBoot waits until a login shows another boot id than the one among the node's facts.
func (r *roller) awaitBoot(ctx context.Context, n *Node) error {
	return r.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		id, err := r.Shell.bootID(ctx, n)
		if err == nil && id == n.Facts[factBootID] {
			err = errors.New("it still has its old boot id")
		}
		return err == nil, err
	})
}

// lacksRoot reports whether commands on the node run as another account than root. It asks the
// node, since the account may come from the ssh configuration.
func (r *roller) lacksRoot(ctx context.Context, n *Node) bool {
	if r.Sudo || r.User == "root" {
		return false
	}
	id, _ := r.Shell.say(ctx, n, "id", transport.Command{Argv: []string{"id", "-u"}}) // with no answer, the hint is given
	return id != "0"
}

func (s Shell) bootID(ctx context.Context, n *Node) (string, error) {
	id, err := s.say(ctx, n, "cat", transport.Command{Argv: []string{"cat", bootIDFile}})
	if err == nil && (id == "" || len(id) > 64) {
		err = errors.New(bootIDFile + " holds no boot id")
	}
	return id, err
}
