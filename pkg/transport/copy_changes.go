package transport

// The limits of what a comparison reports.
const (
	// MaxChanges is how many changes of one host are named.
	MaxChanges = 10_000
	// MaxDiffSize is the size of the largest file that gets a diff, in either version.
	MaxDiffSize = 1 << 20
	// MaxDiffTotal is how much of a host's files is read for diffs.
	MaxDiffTotal = 16 << 20
)

// A ChangeKind says what a copy would do to one path.
type ChangeKind string

// The kinds of changes.
const (
	NewFile      ChangeKind = "new file"
	NewDirectory ChangeKind = "new directory"
	NewLink      ChangeKind = "new link"
	// OtherContent is a file whose content differs, whatever its owner and mode are.
	OtherContent ChangeKind = "content"
	// OtherAttributes is a file or a link that differs only in its owner or mode.
	OtherAttributes ChangeKind = "owner or mode"
	// OtherTarget is a symbolic link that leads elsewhere.
	OtherTarget ChangeKind = "link target"
)

// A Change is something that a copy would make or alter.
type Change struct {
	// Path is the path on the host, in a download too.
	Path string
	Kind ChangeKind
	// Diff is there on request. It is a unified diff from what the destination holds to what it
	// would get, or one line that says why there is none.
	Diff string
}
