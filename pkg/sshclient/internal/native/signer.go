package native

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// signers offers the keys for one login, the one that worked last time first.
func (list keyList) signers(l *login) []ssh.Signer {
	allowed := l.route.Value("pubkeyacceptedalgorithms")
	var signers []ssh.Signer
	for _, k := range list.keys {
		if isTooSmall(l.route, k.public) {
			continue
		}
		s := &signer{key: k, login: l}
		plain := k.public
		if certificate, ok := plain.(*ssh.Certificate); ok {
			plain = certificate.Key
		}
		defaults := []string{plain.Type()}
		others := []string(nil)
		if plain.Type() == ssh.KeyAlgoRSA {
			defaults, others = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}, defaults
		}
		s.algorithms = choose(strings.ReplaceAll(allowed, "-cert-v01@openssh.com", ""), defaults, others)
		if len(s.algorithms) == 0 {
			continue
		}
		if accepted := l.pool.keys.accepted.Load(); accepted != nil && bytes.Equal(*accepted, k.public.Marshal()) {
			signers = slices.Insert(signers, 0, ssh.Signer(s))
		} else {
			signers = append(signers, s)
		}
	}
	return signers
}

// signer is asked to sign only once the server has accepted its key, so that is
// when a passphrase is asked for.
type signer struct {
	key
	login      *login
	algorithms []string
}

func (s *signer) PublicKey() ssh.PublicKey { return s.public }
func (s *signer) Algorithms() []string     { return s.algorithms }

func (s *signer) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, s.algorithms[0])
}

func (s *signer) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	l := s.login
	private := s.signer
	l.signed = true
	l.pool.keys.accepted.Store(new(s.public.Marshal()))
	if s.file != nil {
		private, l.verdict = s.file.unlock(l)
		if l.verdict != nil {
			return nil, l.verdict
		}
	}
	// An agent may wait for a touch of the key, or for the hosts before this one.
	defer l.clock.pause()()
	var signature *ssh.Signature
	signed := make(chan error, 1)
	go func() {
		var err error
		if chooser, ok := private.(ssh.AlgorithmSigner); ok && strings.HasPrefix(algorithm, "rsa-") {
			signature, err = chooser.SignWithAlgorithm(random, data, algorithm)
		} else {
			signature, err = private.Sign(random, data)
		}
		signed <- err
	}()
	select {
	case err := <-signed:
		return signature, err
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}
