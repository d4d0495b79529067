package display

import (
	"context"
	"os"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Show displays the progress of all work that is done with the returned context, on the
// process's stderr: as the live tree under the title on a terminal, and otherwise as plain lines.
//
// The caller must call [Display.Close]. Until then it should print through [Display.Stdout]
// and [Display.Stderr], so that its lines do not mix with the tree.
func Show(ctx context.Context, title string) (context.Context, *Display) {
	streams := Streams{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}
	mode, _ := Choose(Auto, streams) // Auto is never refused
	if mode == None {
		mode = Plain
	}
	d := newDisplay(mode, streams)
	d.model.command.Name = title
	d.model.root.info.Name = title
	d.run()
	return progress.With(ctx, d.Listen), d
}
