package bmc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (b *BMC) tlsConfig(ctx context.Context) *tls.Config {
	config := &tls.Config{ServerName: b.host, RootCAs: b.client.roots, MinVersion: cmp.Or(b.endpoint.MinTLSVersion, tls.VersionTLS12)}
	// Without the large post-quantum key share, which old firmware chokes on.
	config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	if b.endpoint.LegacyCiphers {
		for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
			if !suite.Insecure || strings.HasPrefix(suite.Name, "TLS_RSA_WITH_AES") {
				config.CipherSuites = append(config.CipherSuites, suite.ID)
			}
		}
	}
	if config.RootCAs == nil {
		config.InsecureSkipVerify = true // the pin takes the place of a chain
		config.VerifyConnection = func(state tls.ConnectionState) error {
			// As "openssl x509 -fingerprint -sha256" and browsers show it.
			sum := sha256.Sum256(state.PeerCertificates[0].Raw)
			return b.checkPin(ctx, "SHA256:"+strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":"))
		}
	}
	return config
}

// checkPin runs within the handshake, so before the password is sent.
func (b *BMC) checkPin(ctx context.Context, seen string) error {
	c, key := b.client, b.key()
	pin, err := c.pins.get(key, false)
	if err == nil && pin != "" && pin != seen {
		pin, err = c.pins.get(key, true) // another process may have forgotten it
	}
	if err == nil && pin == "" {
		c.pins.put(key, seen)
		if err := c.pins.save(ctx, key, false); fault.Of(err) > fault.Failed {
			return err
		}
		// If the file cannot be written, settle says so.
		if pin, err = c.pins.get(key, false); pin == seen {
			c.mu.Lock()
			c.pinned[b.node] = seen
			c.mu.Unlock()
		}
	}
	if err != nil || pin == seen {
		return err
	}
	return fault.Mark(fault.Errorf(fault.Unreachable,
		"the certificate has changed: pinned %s, now %s; if that is expected, run: clusterctl bmc forget %s", pin, seen, transport.Quote(b.node)),
		fault.ErrTrust)
}

// settle stores what a call has learnt, and tells of new pins in one note.
func (c *Client) settle(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	// The paths only save requests, so only a file that someone must see to is worth a word.
	if err := c.systems.save(ctx, "", true); fault.Of(err) == fault.Usage {
		c.systemsRefused.Do(func() { c.options.Note(fmt.Sprintf("the paths of systems are not remembered: %v", err)) })
	}
	c.mu.Lock()
	pinned := c.pinned
	c.pinned = map[string]string{}
	c.mu.Unlock()
	names := slices.Sorted(maps.Keys(pinned))
	switch nodes, _ := nodeset.Of(names...); { // only names from a set come in numbers
	case len(names) == 0:
		return
	case c.options.Redfish.ReadOnly:
		c.options.Note(fmt.Sprintf("trusted on first sight, and not pinned: the BMC certificate of %v", nodes))
	case len(names) == 1:
		c.options.Note(fmt.Sprintf("pinned the BMC certificate of %s on first sight: %s", names[0], pinned[names[0]]))
	default:
		c.options.Note(fmt.Sprintf("pinned the BMC certificates of %v on first sight", nodes))
	}
	if err := c.pins.save(ctx, "", false); err != nil {
		c.options.Note(fmt.Sprintf("the new pins could not be stored, and will be lost: %v", err))
	}
}

// Pinned returns the fingerprint that is pinned for a node's BMC, or "" if none is.
func (c *Client) Pinned(node string) (string, error) {
	b, err := c.locate(node)
	if err != nil {
		return "", err
	}
	return c.pins.get(b.key(), false)
}

// PlanForget plans to drop the pinned certificates of the nodes' BMCs, and their
// remembered systems. Each result is the fingerprint that was pinned, if any.
func (c *Client) PlanForget(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[string]], error) {
	request := change.Request{Verb: "forget the BMC certificate of", Nodes: nodes}
	return change.Prepare(ctx, g, request, func(_ context.Context, nodes nodeset.Set) (w change.Work[fanout.Results[string]], _ error) {
		f := c.fleet(nodes)
		if err := f.complete(); err != nil {
			return w, err
		}
		if _, err := c.pins.get("", true); err != nil {
			return w, err
		}
		var keys []string
		for _, r := range f.bmcs {
			keys = append(keys, r.Value.key())
		}
		w.Actions = []change.Action{{Nodes: nodes, Via: cmp.Or(c.pins.path, "memory"), Text: "drop the pin; the next certificate seen is trusted"}}
		w.Do = func(ctx context.Context) (results fanout.Results[string], _ error) {
			removed, err := c.pins.remove(ctx, keys)
			if err != nil {
				return nil, err
			}
			_, _ = c.systems.remove(ctx, keys) // a stale path is found out when it is used
			for i, r := range f.bmcs {
				results = append(results, fanout.Result[string]{Node: r.Node, Value: removed[keys[i]]})
			}
			return results, nil
		}
		return w, nil
	})
}
