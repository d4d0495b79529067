package sshclient

import "github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"

// ErrNoConnection marks, for [errors.Is], a host at which no ssh server was reached. Unlike a
// refused login or a scan of its keys, such a try earns no penalty from sshd.
var ErrNoConnection = route.ErrNoConnection

// ErrJumpHost marks, for [errors.Is], a failure on the way to a host, which says
// nothing about the host itself.
var ErrJumpHost = route.ErrJumpHost
