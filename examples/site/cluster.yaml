apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: north}
spec:
  site: example
  slurm: {role: login, defaultAccount: general}
  groups:
    defaultSource: class
    sources:
      class: {attribute: class} # @compute, @gpu, @infra
      rack: {attribute: rack} # @rack:r01
      sets:
        static: {workers: "@class:compute,@class:gpu", canary: "exe0001,gpu01"}
  bootPaths:
    - {nodes: "@compute", path: /srv/pxesrv/boot/compute.ipxe}
    - {nodes: "@gpu", path: /srv/pxesrv/boot/gpu.ipxe}
