// Package shellcmd tells from a command's text what it would visibly do, without running it.
//
// It follows shell syntax, and the programs that only start another, such as sudo,
// env, timeout and sh -c. Every branch of a script counts as taken. What a script
// file or a program does inside is not visible.
package shellcmd

// A Power says what a command does to the host that it runs on.
type Power int

// The effects, in rising order. Of several, the greatest counts.
const (
	NoEffect Power = iota
	Stop           // it ends the host's work and boots nothing, as poweroff does
	Restart        // it boots the host again
)

// maxScript is how much of stdin is searched, if a shell reads it as its script.
const maxScript = 1 << 20

// PowerEffect says whether the command takes its host down. Stdin matters if the
// command is a shell that reads its script there, and may be nil.
func PowerEffect(argv []string, stdin []byte) Power {
	script := string(stdin[:min(len(stdin), maxScript)])
	return analyse(argv, stream{text: script}).power
}

// StdinWriter names the program with which the command writes the stdin that it
// inherits to a file, as in "tee FILE" or "cat >FILE". It returns "" if there is
// none. Such a command empties the file when it is given no input.
func StdinWriter(argv []string) string {
	return analyse(argv, stream{inherited: true}).stdinWriter
}

// OnlyObserves reports whether all that the command runs is visible, and is known to
// change nothing, as "tail -f FILE | grep TEXT" is. Such a command can be ended at any point.
func OnlyObserves(argv []string) bool {
	return !analyse(argv, stream{}).mayChange
}

// findings is what the analysis of one command has seen so far.
type findings struct {
	power       Power
	stdinWriter string
	// mayChange says that some part is not visible, or is not known to change nothing.
	mayChange bool
	// expansions counts the functions and inner scripts that were followed.
	expansions int
	// followed holds the functions and scripts that were followed beyond maxExpansions.
	followed map[string]bool
}

// analyse walks through the command with that stdin.
func analyse(argv []string, stdin stream) *findings {
	found := &findings{followed: map[string]bool{}}
	newShell(found, nil).call(argv, stdin)
	return found
}
