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
		_, err := r.Shell.say(ctx, n, "reboot", script(rebootScript, n))
		if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit <= 128 {
			return fmt.Errorf("%w; it takes root: -r or --sudo", err)
		}
		return unlessCutOff(err)
	}
	asked := func(ctx context.Context, n *Node) (bool, error) {
		answer, err := r.sayOnceUp(ctx, n, script(askedScript, n))
		return answer != "no", err
	}
	wait := func(ctx context.Context, n *Node) error {
		return await(ctx, r.patience(), func(ctx context.Context) (bool, error) {
			id, err := r.Shell.bootID(ctx, n)
			if err == nil && id == n.Facts[factBootID] {
				err = errors.New("it still has its old boot id")
			}
			return err == nil, err
		})
	}
	return []Stage{
		r.overSSH(StageBootID, "", Step{Each: read}),
		r.overSSH(StageReboot, "reboot", Step{Each: reboot, Arrived: asked}),
		r.overSSH(StageAwaitBoot, fmt.Sprintf("wait up to %v for a new boot id", r.patience()), Step{Each: wait}),
	}
}

func (s Shell) bootID(ctx context.Context, n *Node) (string, error) {
	id, err := s.say(ctx, n, "cat", transport.Command{Argv: []string{"cat", bootIDFile}})
	if err == nil && (id == "" || len(id) > 64) {
		err = errors.New(bootIDFile + " holds no boot id")
	}
	return id, err
}
