# One operator's own file: which cluster to work on, and as whom.
apiVersion: clusterctl/v1alpha1
kind: Config
currentContext: north
contexts:
  - name: north
    cluster: north
    user: operator
  - name: north-remote
    cluster: north
    user: operator
    overrides:
      ssh.connectTimeout: 30s
      bmc.redfish.via: mgmt
---
apiVersion: clusterctl/v1alpha1
kind: Workstation
metadata: {name: default}
spec:
  identities: [~/.config/sops/age/keys.txt]
