# Every key of the first release. Never edit this file: later releases must read it as it is.
apiVersion: clusterctl/v1alpha1
kind: Config
metadata: {name: mine, description: One operator's contexts}
currentContext: north
contexts:
  - name: north
    cluster: north
    user: ops
    overrides: {ssh.connectTimeout: 30s}
---
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: campus}
spec:
  domains: {hpc: hpc.test, oob: oob.test}
  naming:
    bmcPrefix: sp-
    rules:
      - {match: {prefixes: [exe]}, fqdn: "{name}.{domains.hpc}", bmc: "{bmcPrefix}{name}.{domains.oob}"}
      - {match: {pattern: 'db\d+'}, fqdn: "{name}.infra.test"}
  hosts:
    login: {host: login.hpc.test, user: admin, description: The way in, forwardAgent: true, forwardX11: true, controlMaster: true}
    mgmt: {host: mgmt.hpc.test, proxyJump: "hop@login", legacyAlgorithms: true, options: {Port: 2222}, sudo: true}
  networks: {oob: 198.51.100.0/24}
  credentials:
    bmc: {username: admin, password: {fromEnv: BMC_PASSWORD}}
    plain: {password: {file: /etc/site/password}}
    aged: {password: {ageFile: /etc/site/password.age}}
    sealed: {password: {secretRef: {name: sealed, key: bmc}}}
    fetched: {password: {command: [pass, show, bmc]}}
    asked: {password: {prompt: true}}
  ssh:
    transport: openssh
    knownHostsFile: /etc/site/known_hosts
    include: [/etc/site/ssh_config]
    nodeJump: login
    connectTimeout: 5s
    connectionAttempts: 3
    serverAliveInterval: 20s
    serverAliveCountMax: 2
    controlPersist: 1h
    sendEnv: [LC_*]
    options: {Compression: "yes"}
    binary: /opt/ssh/bin/ssh
    scpBinary: /opt/ssh/bin/scp
  fanout: {max: 32, commandTimeout: none}
  safety: {protectedHosts: ["@infra"], confirmAbove: 0, slurmAware: false, powerOnBatch: 4, powerOnStagger: 2s}
  mcp: {allow: [power-on, identify]}
  tunnels:
    oob:
      remote: mgmt
      user: tunnel
      subnets: [oob, 192.0.2.0/25]
      excludes: ["{workstation.addresses.lan}"]
      dns: true
      method: nft
      options: [--no-latency-control]
      description: The BMCs
  bmc:
    credential: bmc
    order: [ipmi, redfish]
    redfish:
      timeout: 1m
      maxConcurrent: 24
      minTlsVersion: 1.3
      systemPath: /redfish/v1/Systems/1
      pinStore: /etc/site/pins.json
      via: mgmt
      caFile: /etc/site/ca.pem
    ipmi: {via: mgmt, backend: ipmitool, driver: lanplus, timeout: 4s, maxConcurrent: 12, ipmipowerPath: /opt/ipmipower, ipmitoolPath: /opt/ipmitool}
    pdu:
      nameFormat: pdu%s-%s
      domain: oob
      user: apc
      snmp:
        version: 3
        credential: bmc
        privacyCredential: plain
        auth: SHA256
        privacy: AES
        oids: {outletState: .1.3.6.1.4.1.99.1, stateOn: 1, stateOff: 2}
        timeout: 3s
        addresses: {pdu1-r1.oob.test: "198.51.100.250:1161"}
    vendors:
      acme: {order: [redfish], resetTypes: [On, ForceOff], systemPath: /redfish/v1/Systems/Self, minTlsVersion: 1.0, credential: sealed, legacyCiphers: true}
  services:
    dhcp: {role: mgmt, configPath: /etc/dhcpd.conf, logPath: /var/log/dhcpd.log, interface: eth1, cacheTtl: 5m}
    pxesrv: {role: mgmt, root: /srv/pxe, bootPath: /srv/pxe/boot, repoPath: /srv/pxe/repo, logPath: /var/log/pxe.log, staticSuffix: .static}
    tftp: {role: mgmt, root: /tftp, grubPath: /tftp/grub, logPath: /var/log/tftp.log}
    fabric: {role: mgmt}
    http: {role: login}
    cinc:
      binary: /opt/cinc/bin/cinc-solo
      soloConfigPath: /etc/cinc/solo.rb
      secrets:
        - {source: /etc/site/munge.age, target: /etc/munge/munge.key, mode: 0400, owner: munge, group: munge, nodes: "@compute"}
        - {secretRef: {name: sealed, key: blob}, target: /etc/blob}
    dns: {server: "192.0.2.53:53", timeout: 2s, aliases: [submit.hpc.test], maxConcurrent: 4}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: north}
spec:
  site: campus
  slurm: {role: login, organization: physics, defaultAccount: general, partitions: [main], lookBack: 2d}
  groups:
    defaultSource: class
    sources:
      class: {attribute: class}
      roles: {static: {infra: db1}}
      old: {clustershell: /dev/null}
      queue:
        cacheTtl: 60s
        exec: {role: login, map: [members, $GROUP], all: [members], list: [names], reverse: [names, $NODE]}
  bootPaths: [{nodes: "@compute", path: /srv/pxe/boot/el9.ipxe, static: true}]
  inventories: [north]
  overrides: {fanout: {max: 24}}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: north}
spec:
  defaults: {attributes: {vendor: acme}}
  nodes:
    - {nodes: "exe[01-02]", rack: r1, attributes: {class: compute}}
    - nodes: db1
      rack: r1
      level: 1
      bootPath: /srv/pxe/boot/db.ipxe
      address: 192.0.2.9
      bmcAddress: 198.51.100.9
      cid: 007
      macs: [02-00-00-00-00-0A]
      outlets: [{pdu: 1, outlet: 4}]
---
apiVersion: clusterctl/v1alpha1
kind: Workstation
metadata: {name: desk}
spec:
  host: desk.test
  addresses: {lan: 192.0.2.200}
  identities: [/etc/site/age.key]
  sopsBinary: /opt/sops
  sopsKeyTypes: [age, pgp]
  browser: /opt/browser
  sshuttleBinary: /opt/sshuttle
  overrides: {bmc.ipmi.timeout: 8s}
---
apiVersion: clusterctl/v1alpha1
kind: Secret
metadata: {name: sealed}
data:
  bmc: ENC[AES256_GCM,data:c2VhbGVk,iv:AAAA,tag:AAAA,type:str]
binaryData:
  blob: ENC[AES256_GCM,data:c2VhbGVk,iv:AAAA,tag:AAAA,type:str]
sops:
  age: [{recipient: age1none, enc: none}]
  encrypted_regex: ^(data|binaryData)$
  mac: ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]
  version: 3.10.0
