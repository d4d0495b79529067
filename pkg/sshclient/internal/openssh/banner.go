package openssh

import (
	"io"
	"os"
	"os/exec"
	"sync"
)

// maxBanner is how much of ssh's stderr is kept.
const maxBanner = 16 << 10

// A banner keeps the start of ssh's stderr. As ssh's own messages go to its log,
// before a login that is what the server showed, such as PAM's reason for a refusal.
type banner struct {
	mu   sync.Mutex
	text []byte
}

func (b *banner) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := maxBanner - len(b.text)
	b.text = append(b.text, p[:min(len(p), room)]...)
	return len(p), nil
}

func (b *banner) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

// runInBackground runs an ssh that leaves a child behind, and returns its exit
// status. Its stderr goes through a file, because the child would keep a pipe open.
func (p *Program) runInBackground(cmd *exec.Cmd, stderr io.Writer) (int, error) {
	dir, err := p.scratchDir()
	if err != nil {
		return 0, err
	}
	file, err := os.CreateTemp(dir, "stderr-")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // Close removes the whole directory
	defer file.Close()

	cmd.Stderr = file
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	_, _ = io.Copy(stderr, io.NewSectionReader(file, 0, maxBanner)) // an error then only lacks the banner
	return cmd.ProcessState.ExitCode() & 255, nil
}
