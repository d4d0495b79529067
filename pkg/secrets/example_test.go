package secrets_test

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func ExampleSops_Check() {
	document := secrets.Document{
		Name: "vault",
		File: "vault.yaml",
		Text: `
kind: Secret
metadata: {name: vault}
data:
  pin: ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]
sops:
  mac: ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]
  gcp_kms:
    - resource_id: projects/somebody-else
`,
	}
	var sops secrets.Sops
	fmt.Println(sops.Check(document, "pin"))
	// Output: the Secret vault in vault.yaml is refused: line 8: it has a key of the kind gcp_kms, and workstation.sopsKeyTypes allows only age; add the kind there if you trust that key
}
