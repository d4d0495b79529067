package native

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// signers returns the keys that the login offers. The key that worked last time comes first.
func (l *login) signers() []ssh.Signer {
	accepted := l.pool.keys.accepted.Load()
	var signers []ssh.Signer
	for _, k := range l.keys.keys {
		algorithms := signatureAlgorithms(l.route, k.public)
		if len(algorithms) == 0 || isTooSmall(l.route, k.public) {
			continue
		}
		s := &signer{key: k, login: l, algorithms: algorithms}
		if accepted != nil && bytes.Equal(*accepted, k.public.Marshal()) {
			signers = slices.Insert(signers, 0, ssh.Signer(s))
		} else {
			signers = append(signers, s)
		}
	}
	return signers
}

// A signer is a key in one login. It is asked to sign only once the server has
// accepted the key, so that is when a passphrase is asked for.
type signer struct {
	key
	login      *login
	algorithms []string
}

func (s *signer) PublicKey() ssh.PublicKey { return s.public }

func (s *signer) Algorithms() []string { return s.algorithms }

func (s *signer) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, s.algorithms[0])
}

func (s *signer) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	l := s.login
	l.signed = true
	l.pool.keys.accepted.Store(new(s.public.Marshal()))
	private := s.signer
	if s.file != nil {
		private, l.failure = s.file.unlock(l)
		if l.failure != nil {
			return nil, l.failure
		}
	}

	// An agent may wait for a touch of the key, or for the hosts before this one.
	resume := l.timeout.pause()
	defer resume()
	var signature *ssh.Signature
	signed := make(chan error, 1)
	go func() {
		var err error
		signature, err = sign(private, random, data, algorithm)
		signed <- err
	}()
	select {
	case err := <-signed:
		return signature, err
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

// sign signs the data. Only an RSA key has more than one algorithm to choose from.
func sign(private ssh.Signer, random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	chooser, canChoose := private.(ssh.AlgorithmSigner)
	if canChoose && strings.HasPrefix(algorithm, "rsa-") {
		return chooser.SignWithAlgorithm(random, data, algorithm)
	}
	return private.Sign(random, data)
}
