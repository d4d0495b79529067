// Package sshclient runs commands and copies files over SSH.
//
// A [Client] has two transports that behave alike. The native transport speaks SSH
// inside the process, and is the faster by far. The OpenSSH transport runs the ssh
// program, for what only that can do: GSSAPI, PKCS#11, ProxyCommand, host-based login
// and Match exec. Both honour the user's ssh_config. A host whose configuration the
// native transport does not understand also gets the ssh program. The choice is made
// before anything is sent, and never revised after a host key was refused.
//
// An unknown or changed host key is always an error. Only targets marked Shared
// ask for passwords, and their connections last until [Client.Close].
//
// # Where a change belongs
//
// This package has the API, and chooses the transport for each host in connect.go. Commands are in
// client.go and persistent_shell.go, copies in copy.go, interactive sessions in login.go, and host
// keys in hostkey*.go. options.go, settings.go and arguments.go turn the caller's choices into
// settings of ssh_config. The work is done in the packages under internal:
//
//   - route reads ssh_config, and says which settings apply to a host.
//   - native and openssh are the two transports.
//   - transfer copies files over SFTP.
//   - knownhosts reads and edits the files of host keys.
//   - penalty keeps this machine clear of sshd's penalties.
//   - conformance has the tests that both transports must pass.
//
// To have the native transport honour another keyword of ssh_config, take the keyword off the lists in
// internal/route/needs_openssh.go and docs/ssh.md. Then read it from the route where internal/native
// needs it, such as in tcp.go for the socket, or in login.go for the login.
package sshclient
