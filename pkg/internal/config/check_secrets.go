package config

import (
	"strconv"
	"strings"
)

func (c *checker) checkSecrets() {
	for name, credential := range c.Credentials {
		p := credential.Password
		path := keyPath{"credentials", name, "password"}
		sources := countTrue(p.FromEnv != "", p.File != "", p.AgeFile != "",
			p.SecretRef != nil, len(p.Command) > 0, p.Prompt)
		if sources != 1 && c.Tree.Get(path...) != nil {
			c.fail(path, "needs exactly one of fromEnv, file, ageFile, secretRef, command and prompt")
		}
		c.checkSecretName(p.SecretRef, path)
		if !p.DiffersByNode() {
			c.checkSecretKey(p.SecretRef, path)
		}
	}
	for i, secret := range c.Services.Cinc.Secrets {
		path := keyPath{"services", "cinc", "secrets", strconv.Itoa(i)}
		if countTrue(secret.Source != "", secret.SecretRef != nil) != 1 {
			c.fail(path, "needs exactly one of source and secretRef")
		}
		if strings.HasSuffix(secret.Target, "/") {
			c.fail(append(path, "target"), "must name a file, and not its directory")
		}
		c.checkSecretName(secret.SecretRef, path)
		// A key with {name} in it can be checked only against the inventory.
		if secret.SecretRef != nil && !strings.Contains(secret.SecretRef.Key, "{name}") {
			c.checkSecretKey(secret.SecretRef, path)
		}
	}
}

func (c *checker) checkSecretName(ref *SecretRef, path keyPath) {
	if ref == nil || ref.Name == "" {
		return
	}
	if _, known := c.secrets[ref.Name]; !known {
		suggestion := Suggest(ref.Name, sortedKeys(c.secrets))
		c.fail(append(path, "secretRef", "name"), "no Secret is named %q%s", ref.Name, suggestion)
	}
}

func (c *checker) checkSecretKey(ref *SecretRef, path keyPath) {
	if ref == nil || ref.Key == "" {
		return
	}
	secret, known := c.secrets[ref.Name]
	if !known || secret.HasKey(ref.Key) {
		return
	}
	suggestion := Suggest(ref.Key, append(sortedKeys(secret.Data), sortedKeys(secret.BinaryData)...))
	c.fail(append(path, "secretRef", "key"), "the Secret %s has no key %q%s", ref.Name, ref.Key, suggestion)
}
