apiVersion: clusterctl/v1alpha1
kind: Config
currentContext: north # for now
contexts:
  - {name: north, cluster: north, user: ops}
  - name: slow
    cluster: north
    overrides:
      fanout.max: 2
      bmc: {redfish.timeout: 2m}
---
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: campus, description: Two halls}
spec:
  domains: {hpc: hpc.test}
  naming:
    rules:
      - {match: {prefixes: [exe]}, fqdn: "{name}.{domains.hpc}"}
      - fqdn: "{name}.infra.test"
  hosts:
    login: {host: login.hpc.test}
    dhcp: {host: dhcp.hpc.test, proxyJump: login, sudo: true, options: {Port: 2222}}
  networks: {ipmi: 192.0.2.0/24}
  credentials:
    bmc: {username: admin, password: {command: [echo, in-the-arguments]}}
    pdu: {password: {fromEnv: PDU_PASSWORD}}
    kept: {password: {file: password.txt}}
    sealed: {password: {secretRef: {name: sealed, key: bmc}}}
  ssh:
  fanout: {max: 32, commandTimeout: none}
  safety: {confirmAbove: 0, protectedHosts: ["@infra"]}
  tunnels:
    ipmi: {remote: login, subnets: [ipmi]}
  bmc:
    credential: bmc
    redfish: {minTlsVersion: 1.3}
    pdu: {snmp: {version: 3}}
    vendors: {acme: {resetTypes: [On, ForceOff]}}
  services:
    cinc:
      secrets:
        - {secretRef: {name: sealed, key: bmc}, target: /etc/key, mode: 0600}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: north}
spec:
  site: campus
  slurm: {role: login, lookBack: 1.5d}
  groups:
    defaultSource: class
    sources:
      class: {attribute: class}
      roles: {static: {infra: db1}}
      queue: {cacheTtl: 60s, exec: {role: login, map: [sinfo, -p, $GROUP], list: [sinfo]}}
  bootPaths: [{nodes: "@compute", path: el9}]
  overrides:
    fanout: {max: 24}
---
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: north}
spec:
  defaults: {attributes: {vendor: acme}}
  nodes:
    - {nodes: "exe[01-03]", rack: r1, attributes: {class: compute, cores: 64, note: }}
    - {nodes: db1, level: 1, cid: 007, address: 192.0.2.9, outlets: [{pdu: 1, outlet: 4}]}
---
apiVersion: clusterctl/v1alpha1
kind: Workstation
metadata: {name: desk}
spec:
  identities: [~/age.key]
---
apiVersion: clusterctl/v1alpha1
kind: Secret
metadata: {name: sealed}
data:
  bmc: ENC[AES256_GCM,data:c2VhbGVk,iv:AAAA,tag:AAAA,type:str]
sops:
  age: [{recipient: age1none, enc: none}]
  encrypted_regex: ^(data|binaryData)$
  mac: ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]
  version: 3.10.0
