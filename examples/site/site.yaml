# What all clusters of the site share. Its names and addresses are reserved for
# documentation; "clusterctl config init" starts a site of your own.
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: example}
spec:
  domains:
    hpc: hpc.example
    bmc: bmc.hpc.example
  naming:
    bmcPrefix: bmc-
    rules:
      - fqdn: "{name}.{domains.hpc}"
        bmc: "{bmcPrefix}{name}.{domains.bmc}"

  hosts:
    gateway: {host: gateway.hpc.example, description: The only way in}
    login: {host: login01.hpc.example, proxyJump: gateway}
    mgmt: {host: mgmt01.hpc.example, proxyJump: gateway, sudo: true, description: "DHCP, network boot and the fabric"}
  ssh:
    knownHostsFile: known_hosts # beside this file; "hostkey refresh" fills it
    nodeJump: gateway
  fanout:
    max: 64
  safety:
    protectedHosts: ["@infra"]
    powerOnBatch: 16

  networks:
    bmc: 198.51.100.0/24
  tunnels:
    bmc: {remote: mgmt, subnets: [bmc], description: The web pages of the BMCs}

  credentials:
    bmc: {username: admin, password: {fromEnv: BMC_PASSWORD}}
    gpu-bmc: {username: root, password: {command: [pass, show, hpc/gpu-bmc]}}
    pdu: {password: {prompt: true}}
  bmc:
    credential: bmc
    redfish: {maxConcurrent: 64}
    ipmi: {via: mgmt}
    pdu:
      nameFormat: pdu%s-%s
      domain: bmc
      snmp: {credential: pdu}
    vendors:
      nvidia: {credential: gpu-bmc, order: [redfish]}

  services:
    dhcp: {role: mgmt, logPath: /var/log/syslog, cacheTtl: 5m}
    pxesrv: {role: mgmt, bootPath: /srv/pxesrv/boot, staticSuffix: .static}
    tftp: {role: mgmt}
    fabric: {role: mgmt}
    dns: {aliases: [login.hpc.example]}
    cinc:
      secrets: # the source is yours to make, with "age -r RECIPIENT"
        - {source: secrets/munge.key.age, target: /etc/munge/munge.key, mode: 0400, owner: munge, group: munge}
