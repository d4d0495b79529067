# The deb and the rpm. .ci/release runs nfpm in a directory laid out like an archive.
name: clusterctl
arch: ${ARCH}
version: ${VERSION}
release: 1
section: admin
priority: optional
maintainer: The clusterctl maintainers
homepage: https://github.com/clusterctl/clusterctl
description: |-
  Select nodes, run commands on them and look after an HPC cluster
  Runs commands on thousands of nodes at once, drives BMCs, reinstalls machines
  and administers Slurm. Every change passes one safety gate, and is sent once.
contents:
  - {src: clusterctl, dst: /usr/bin/clusterctl}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: completions/clusterctl.bash, dst: /usr/share/bash-completion/completions/clusterctl}
  - {src: completions/clusterctl.fish, dst: /usr/share/fish/vendor_completions.d/clusterctl.fish}
  - {src: completions/clusterctl.zsh, dst: /usr/share/zsh/vendor-completions/_clusterctl, packager: deb}
  - {src: completions/clusterctl.zsh, dst: /usr/share/zsh/site-functions/_clusterctl, packager: rpm}
  - {dst: /usr/share/clusterctl, type: dir}
  - {src: schemas, dst: /usr/share/clusterctl/schemas, type: tree}
  - {dst: /usr/share/doc/clusterctl, type: dir}
  - {src: README.md, dst: /usr/share/doc/clusterctl/README.md}
  - {src: THIRD-PARTY.txt, dst: /usr/share/doc/clusterctl/THIRD-PARTY.txt}
  - {src: docs, dst: /usr/share/doc/clusterctl/docs, type: tree}
  - {dst: /usr/share/doc/clusterctl/examples, type: dir}
  - {src: examples/site, dst: /usr/share/doc/clusterctl/examples/site, type: tree}
overrides:
  deb: {recommends: [openssh-client]}
  rpm: {recommends: [openssh-clients]}
rpm:
  # The default is this machine's name, which would make each build differ.
  buildhost: localhost
