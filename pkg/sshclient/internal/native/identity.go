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

// An identity is a private key file.
type identity struct {
	path      string
	public    ssh.PublicKey // nil if it is not known
	signer    ssh.Signer    // nil unless the file can be used as it is
	unusable  error         // why the file could not be read
	missing   bool
	encrypted bool
	pem       []byte

	turn     chan struct{} // holds a token while the passphrase is asked for; guards the fields below
	unlocked ssh.Signer
	refusal  error // why the file stays locked
}

// identity reads a key file. An encrypted file is read only once, since it may have been unlocked.
func (k *keyring) identity(path string) *identity {
	if known := k.files[path]; known != nil && known.encrypted {
		return known
	}
	id := &identity{
		path:   path,
		public: readPublicKey(strings.TrimSuffix(path, ".pub") + ".pub"),
		turn:   make(chan struct{}, 1),
	}
	k.files[path] = id
	_, err := os.Stat(path)
	id.missing = errors.Is(err, fs.ErrNotExist)
	if id.missing || strings.HasSuffix(path, ".pub") {
		return id
	}
	if err := id.readPrivateKey(); err != nil {
		id.unusable = fmt.Errorf("the key %s is not usable: %w", path, err)
	}
	return id
}

// readPrivateKey sets the signer, or notes that the file is encrypted.
func (id *identity) readPrivateKey() error {
	info, err := os.Stat(id.path)
	if err != nil {
		return err
	}
	isOwn := info.Sys().(*syscall.Stat_t).Uid == uint32(os.Getuid())
	if isOwn && info.Mode()&0o077 != 0 {
		return errors.New("others can read it; run chmod 600 on it")
	}
	id.pem, err = os.ReadFile(id.path)
	if err != nil {
		return err
	}
	signer, err := ssh.ParsePrivateKey(id.pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.encrypted = true
		if locked.PublicKey != nil {
			id.public = locked.PublicKey
		}
		return nil
	}
	if err != nil {
		return err
	}
	id.signer = signer
	id.public = signer.PublicKey()
	return nil
}

// unlock returns the signer of an encrypted file. It asks for the passphrase once for all hosts.
func (id *identity) unlock(l *login) (ssh.Signer, error) {
	resume := l.timeout.pause()
	defer resume()
	select {
	case id.turn <- struct{}{}:
		defer func() { <-id.turn }()
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
	if id.unlocked != nil || id.refusal != nil {
		return id.unlocked, id.refusal
	}

	for range passphraseTries {
		passphrase, err := l.pool.Prompt(l.ctx, "Passphrase for "+id.path+":")
		if l.ctx.Err() != nil {
			return nil, context.Cause(l.ctx)
		}
		if err != nil {
			id.refusal = fault.Mark(err, fault.ErrNotSent)
			return nil, id.refusal
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(id.pem, []byte(passphrase.Reveal()))
		if err == nil {
			id.unlocked = signer
			return signer, nil
		}
	}
	id.refusal = route.Unreachable("wrong passphrase for "+id.path, fault.ErrAuth)
	return nil, id.refusal
}

// passphraseTries is how often a passphrase is asked for.
const passphraseTries = 3
