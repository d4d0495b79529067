package groups

// This file names the sources that need no configuration. They are asked only by name: a misspelt
// bare group must not become a partition, nor wait for a login node.
//
// A new one belongs in addLateBuiltIns, since a site may have a source of that name already.

// earlyBuiltIns returns last, slurm and state. They are added before the group files are read, so
// they work even if a file cannot be read. A configured source of the same name replaces each.
func (r *Resolver) earlyBuiltIns() map[string]catalogEntry {
	sources := map[string]catalogEntry{"last": {Source: r.last, reach: qualified}}
	if r.options.Slurm != nil {
		nodes := slurmNodes{client: r.options.Slurm}
		sources["slurm"] = catalogEntry{Source: partitionSource{nodes}, reach: qualified}
		sources["state"] = catalogEntry{Source: stateSource{nodes}, reach: qualified}
	}
	return sources
}

// addLateBuiltIns adds the built-in sources whose names a site may well have given to its own,
// also within a file of ClusterShell. Each is added only if its name is still free.
func (r *Resolver) addLateBuiltIns(cat *catalog) {
	sources := map[string]Source{"saved": r.options.Saved}
	if r.options.Slurm != nil {
		nodes := slurmNodes{client: r.options.Slurm}
		sources["job"] = newJobSource(nodes, r.options.Note)
		sources["user"] = newUserSource(nodes)
		sources["reservation"] = tableSource(nodes.byReservation)
		sources["feature"] = tableSource(nodes.byFeature)
		sources["reason"] = newReasonSource(nodes)
	}
	unreadable := cat.unreadableFile()
	for name, source := range sources {
		if _, taken := cat.sources[name]; taken {
			continue
		}
		if unreadable != nil {
			source = unreadable // the file may define this name, and mean other nodes by it
		}
		cat.add(name, source, qualified)
	}
}

// HidesSaved reports whether a source of the site has the name of [Options.Saved].
func (r *Resolver) HidesSaved() bool {
	cat, err := r.catalog()
	return err == nil && cat.unreadableFile() == nil && cat.sources["saved"].Source != r.options.Saved
}
