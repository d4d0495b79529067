package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// identity is a private key file.
type identity struct {
	path      string
	public    ssh.PublicKey
	signer    ssh.Signer
	flaw      error
	missing   bool
	encrypted bool
	pem       []byte

	turn     chan struct{} // holds a token while the passphrase is asked; guards the rest
	unlocked ssh.Signer
	refusal  error
}

func (k *keyring) identity(path string) *identity {
	if known := k.files[path]; known != nil && known.encrypted {
		return known // it may have been unlocked
	}
	id := &identity{
		path:   path,
		public: readPublicKey(strings.TrimSuffix(path, ".pub") + ".pub"),
		turn:   make(chan struct{}, 1),
	}
	k.files[path] = id
	info, err := os.Stat(path)
	id.missing = errors.Is(err, fs.ErrNotExist)
	if id.missing || strings.HasSuffix(path, ".pub") {
		return id
	}
	if err == nil && info.Mode()&0o077 != 0 && info.Sys().(*syscall.Stat_t).Uid == uint32(os.Getuid()) {
		err = errors.New("others can read it; run chmod 600 on it")
	}
	if err == nil {
		id.pem, err = os.ReadFile(path)
	}
	if err == nil {
		id.signer, err = ssh.ParsePrivateKey(id.pem)
	}
	if missing, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.encrypted = true
		if missing.PublicKey != nil {
			id.public = missing.PublicKey
		}
	} else if err != nil {
		id.flaw = fmt.Errorf("the key %s is not usable: %w", path, err)
	} else {
		id.public = id.signer.PublicKey()
	}
	return id
}

// unlock asks for the passphrase once for all hosts, with three tries.
func (id *identity) unlock(l *login) (ssh.Signer, error) {
	defer l.clock.pause()()
	select {
	case id.turn <- struct{}{}:
		defer func() { <-id.turn }()
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
	for try := 1; id.unlocked == nil && id.refusal == nil; try++ {
		passphrase, err := l.pool.Prompt(l.ctx, "Passphrase for "+id.path+":")
		if l.ctx.Err() != nil {
			return nil, context.Cause(l.ctx)
		}
		if err != nil {
			id.refusal = fault.Mark(err, fault.ErrNotSent)
		} else if id.unlocked, err = ssh.ParsePrivateKeyWithPassphrase(id.pem, []byte(passphrase.Reveal())); err != nil && try == 3 {
			id.refusal = route.Unreachable("wrong passphrase for "+id.path, fault.ErrAuth)
		}
	}
	return id.unlocked, id.refusal
}
