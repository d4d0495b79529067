package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const teamCheck = "team.dir"

// teamDepth is how deep the team's directories go. Saved sets, for one, have a directory for each cluster.
const teamDepth = 2

// team checks the team's directory, if there is one, and the directories and files within.
func (k checker) team(ctx context.Context) Report {
	dir := k.cluster.TeamDir()
	if dir == nil {
		return nil
	}
	state, err := dir.Check(ctx)
	if err != nil {
		return Report{unusableTeamDir(dir, state, err)}
	}
	var report Report
	const wanted = 0o070 | fs.ModeSetgid
	if state.Mode&wanted != wanted {
		detail := dir.Path() + " is not both setgid and writable by its group, " + state.Group
		report = append(report, warned(teamCheck, detail, "run: "+transport.Quote("chmod", "2770", dir.Path())))
	}
	report = append(report, teamEntries(ctx, dir)...)
	if len(report) == 0 {
		return Report{passed(teamCheck, "%s, shared with the group %s", dir.Path(), state.Group)}
	}
	return report
}

// teamEntries returns a check for each entry of the top directory that cannot be used.
func teamEntries(ctx context.Context, top *statefile.Shared) Report {
	entries, err := top.List(ctx)
	if err != nil {
		return Report{unusableTeamDir(top, statefile.SharedState{}, err)}
	}
	var report Report
	for _, entry := range entries {
		switch {
		case entry.Name == "lost+found": // the directory may be a file system of its own
		case entry.IsDir:
			report = append(report, teamSubdirectory(ctx, top.Sub(entry.Name), teamDepth-1)...)
		default:
			report = append(report, teamFile(ctx, top, entry)...)
		}
	}
	return report
}

// teamSubdirectory checks a directory, its files, and that many levels of directories below it.
func teamSubdirectory(ctx context.Context, dir *statefile.Shared, levels int) Report {
	state, err := dir.Check(ctx)
	if err != nil {
		return Report{unusableTeamDir(dir, state, err)}
	}
	entries, err := dir.List(ctx)
	if err != nil {
		return Report{unusableTeamDir(dir, state, err)}
	}
	var report Report
	for _, entry := range entries {
		if !entry.IsDir {
			report = append(report, teamFile(ctx, dir, entry)...)
		} else if levels > 0 {
			report = append(report, teamSubdirectory(ctx, dir.Sub(entry.Name), levels-1)...)
		}
	}
	return report
}

// teamFile warns of a file that readers leave out, such as a link.
func teamFile(ctx context.Context, dir *statefile.Shared, entry statefile.SharedFile) Report {
	file, err := dir.Open(ctx, entry.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		detail, fix, hasFix := strings.Cut(err.Error(), "; ")
		if !hasFix {
			fix = fmt.Sprintf("ask its owner, %s, to mend or remove it", entry.Owner())
		}
		return Report{warned(teamCheck, detail, fix)}
	}
	_ = file.Close() // nothing was written
	return nil
}

func unusableTeamDir(dir *statefile.Shared, state statefile.SharedState, err error) Check {
	detail, fix, hasFix := strings.Cut(err.Error(), "; ")
	switch {
	case hasFix:
	case errors.Is(err, statefile.ErrMissing):
		fix = "mount its file system, or run as root: " + transport.Quote("install", "-d", "-m", "2770", "-g", "GROUP", dir.Path())
	case errors.Is(err, statefile.ErrHung):
		fix = "see to its file server; until then changes are recorded privately"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		detail = dir.Path() + " is full"
		fix = "make room; until then changes are recorded privately"
	case errors.Is(err, fs.ErrPermission):
		detail = dir.Path() + " cannot be written by you"
		fix = strings.TrimSpace("join its group "+state.Group) + " and log in again, or have its owner run: " +
			transport.Quote("chmod", "2770", dir.Path())
	default:
		fix = "make it a directory that the team's group can write, or correct team.dir"
	}
	return failed(teamCheck, detail, fix)
}
