# Later entries refine earlier ones. "clusterctl config import" makes such a file
# from genders, a spreadsheet or Slurm.
apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: north}
spec:
  nodes:
    - {nodes: "gateway,login01,mgmt01", rack: r00, attributes: {class: infra}}
    - {nodes: "exe[0001-0128]", attributes: {class: compute, vendor: dell}}
    - {nodes: "exe[0001-0064]", rack: r01}
    - {nodes: "exe[0065-0128]", rack: r02}
    - {nodes: "gpu[01-08]", rack: r03, attributes: {class: gpu, vendor: nvidia}}
    - nodes: exe0001
      level: 1
      address: 192.0.2.11
      bmcAddress: 198.51.100.11
      macs: ["02:00:00:00:00:01"]
      outlets: [{pdu: 1, outlet: 1}, {pdu: 2, outlet: 1}]
