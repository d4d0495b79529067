// Package config reads, layers and checks the YAML documents that describe a
// site. The YAML is the promise to users; these types are not.
//
// [Load] reads the files into a [Store], and checks each document by itself.
// [Store.Resolve] merges the layers of one context into [Settings], and checks how
// they fit together. The keys are the tagged fields in kinds.go, site.go, bmc.go and
// services.go; [Key] explains the tags.
package config

import (
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// APIVersion is the version of the format.
const APIVersion = "clusterctl/v1alpha1"

// LocalRole is the role that always exists, and is this machine.
const LocalRole = "local"

// A Kind is a kind of document.
type Kind string

// The kinds of document.
const (
	KindConfig      Kind = "Config"
	KindSite        Kind = "Site"
	KindCluster     Kind = "Cluster"
	KindInventory   Kind = "NodeInventory"
	KindWorkstation Kind = "Workstation"
	KindSecret      Kind = "Secret"
)

// needsName reports whether a document of this kind must have a name, because other
// documents have to refer to it.
func (k Kind) needsName() bool {
	return k == KindSite || k == KindCluster || k == KindSecret
}

// isPartial reports whether a document of this kind may lack keys that are needed.
// Overrides may complete a Site, so its needs are checked on the merged result.
func (k Kind) isPartial() bool { return k == KindSite }

// Header starts every document.
type Header struct {
	APIVersion string   `key:"apiVersion" need:"yes" of:"clusterctl/v1alpha1" doc:"The version of the format"`
	Kind       Kind     `key:"kind" need:"yes" doc:"The kind of document"`
	Metadata   Metadata `key:"metadata" doc:"Its name"`
}

// Metadata names a document.
type Metadata struct {
	Name        string `key:"name" is:"word" doc:"By which other documents refer to it"`
	Description string `key:"description" doc:"For people"`
}

// Document is a document whose content is under spec.
type Document[T any] struct {
	Header
	Spec T `key:"spec" doc:"The content"`
}

// Overrides are dotted paths or nested mappings of [Settings], not yet decoded.
type Overrides struct{ *yamltree.Value }

// Config is a Config document.
type Config struct {
	Header
	CurrentContext string    `key:"currentContext" doc:"The context to use unless --context names another"`
	Contexts       []Context `key:"contexts" doc:"The contexts"`
}

// Context is a cluster and the account used on it.
type Context struct {
	Origin    yamltree.Origin
	Name      string    `key:"name" is:"word" need:"yes" doc:"The name for --context"`
	Cluster   string    `key:"cluster" need:"yes" doc:"The Cluster document"`
	User      string    `key:"user" is:"user" doc:"The account on its hosts"`
	Overrides Overrides `key:"overrides" doc:"Settings by dotted path"`

	site string // for checking a Site that no Cluster uses
}

// Cluster is the spec of a Cluster document.
type Cluster struct {
	Site string `key:"site" need:"yes" doc:"The Site document"`
	ClusterSettings
	Inventories []string  `key:"inventories" doc:"Its NodeInventory documents; all if left out"`
	Overrides   Overrides `key:"overrides" doc:"Settings by dotted path"`
}

// ClusterSettings are those keys of a Cluster that later layers can override.
type ClusterSettings struct {
	Slurm     Slurm      `key:"slurm" doc:"Slurm"`
	Groups    Groups     `key:"groups" doc:"What @groups stand for"`
	BootPaths []BootPath `key:"bootPaths" doc:"Which nodes boot what"`
}

// Slurm locates the Slurm clients.
type Slurm struct {
	Role           string        `key:"role" is:"role" doc:"Where the Slurm clients run"`
	Organization   string        `key:"organization" doc:"The organization of new accounts"`
	DefaultAccount string        `key:"defaultAccount" is:"word" doc:"The account of new users"`
	Partitions     []string      `key:"partitions" is:"word" doc:"The partitions that listings show unless asked otherwise"`
	LookBack       time.Duration `key:"lookBack" default:"1h" doc:"How far back the job history goes unless asked otherwise"`
	RunHooks       bool          `key:"runHooks" doc:"Lets --via slurm set off the site's prologs, epilogs and plugins. Slurm drains each node whose Prolog fails"`
}

// Groups holds the sources of groups.
type Groups struct {
	DefaultSource string                 `key:"defaultSource" doc:"Where a bare @group is looked for first"`
	Sources       map[string]GroupSource `key:"sources" doc:"The sources by name, each of exactly one kind"`
}

// GroupSource has exactly one of its first four fields set.
type GroupSource struct {
	Attribute    string            `key:"attribute" doc:"A group for each value of this node attribute"`
	Static       map[string]string `key:"static" is:"nodes" zero:"ok" doc:"Node sets by group"`
	Exec         *GroupCommands    `key:"exec" doc:"Programs that answer"`
	ClusterShell string            `key:"clustershell" is:"path" doc:"A group file of ClusterShell, or a directory of them"`
	CacheTTL     time.Duration     `key:"cacheTtl" zero:"ok" doc:"How long the answers of exec are kept"`
}

// GroupCommands are argument vectors in which $GROUP and $NODE are replaced.
type GroupCommands struct {
	Role    string   `key:"role" is:"role" need:"yes" doc:"Where they run"`
	Map     []string `key:"map" need:"yes" doc:"Prints the nodes of $GROUP"`
	All     []string `key:"all" doc:"Prints all nodes"`
	List    []string `key:"list" doc:"Prints the groups"`
	Reverse []string `key:"reverse" doc:"Prints the groups of $NODE"`
}

// BootPath is a rule for what nodes boot.
type BootPath struct {
	Nodes  string `key:"nodes" is:"nodes" need:"yes" doc:"A node set"`
	Path   string `key:"path" need:"yes" doc:"The boot file on the network boot host"`
	Static bool   `key:"static" doc:"The link stays after it is served"`
}

// Inventory is the spec of a NodeInventory document.
type Inventory struct {
	Defaults InventoryDefaults `key:"defaults" doc:"For every node of this document"`
	Nodes    []NodeEntry       `key:"nodes" doc:"Later entries refine earlier ones"`
}

// InventoryDefaults apply where no entry says otherwise.
type InventoryDefaults struct {
	Attributes map[string]string `key:"attributes" doc:"Attributes by name"`
}

// NodeEntry describes a set of nodes.
type NodeEntry struct {
	Origin     yamltree.Origin
	Nodes      string            `key:"nodes" need:"yes" doc:"A node set, in lower case and without groups"`
	Attributes map[string]string `key:"attributes" doc:"Attributes by name"`
	Rack       string            `key:"rack" doc:"The rack; an attribute too"`
	Level      string            `key:"level" doc:"The place in the rack; an attribute too"`
	BootPath   string            `key:"bootPath" doc:"The boot file, whatever bootPaths says"`
	Address    string            `key:"address" is:"address" doc:"The IP address of one node"`
	BMCAddress string            `key:"bmcAddress" is:"endpoint" doc:"The address or name of one node's BMC, with :port if need be"`
	CID        string            `key:"cid" doc:"The asset number of one node"`
	MACs       []string          `key:"macs" is:"mac" doc:"The hardware addresses of one node"`
	Outlets    []Outlet          `key:"outlets" doc:"Where one node is plugged in"`
}

// Outlet is a socket of a PDU.
type Outlet struct {
	PDU    string `key:"pdu" is:"word" need:"yes" doc:"The PDU's number in the node's rack, or its host name"`
	Outlet int    `key:"outlet" need:"yes" doc:"The outlet's number, from 1"`
}

// Workstation is the spec of a Workstation document.
type Workstation struct {
	WorkstationSettings
	Overrides Overrides `key:"overrides" doc:"Settings by dotted path"`
}

// WorkstationSettings describe the operator's machine.
type WorkstationSettings struct {
	Host           string            `key:"host" is:"host" doc:"This machine's name, for tunnels"`
	Addresses      map[string]string `key:"addresses" doc:"Its addresses by name, for tunnels"`
	Identities     []string          `key:"identities" is:"path" doc:"age or ssh keys that open secrets"`
	SopsBinary     string            `key:"sopsBinary" is:"program" default:"sops" doc:"The sops program"`
	SopsKeyTypes   []string          `key:"sopsKeyTypes" is:"word" default:"age" doc:"The kinds of key that a Secret may name"`
	Browser        string            `key:"browser" is:"program" doc:"The program that opens web pages"`
	SshuttleBinary string            `key:"sshuttleBinary" is:"program" default:"sshuttle" doc:"The sshuttle program"`
}

// Secret is a Secret document, still encrypted.
type Secret struct {
	Header
	Origin     yamltree.Origin
	Data       map[string]string `key:"data" doc:"Text by key"`
	BinaryData map[string]string `key:"binaryData" doc:"Base64 by key"`
	Sops       *yamltree.Value   `key:"sops" doc:"Written by sops"`
}

// HasKey reports whether the Secret has a value, text or binary, under the key.
func (s Secret) HasKey(key string) bool {
	_, isText := s.Data[key]
	_, isBinary := s.BinaryData[key]
	return isText || isBinary
}

// Settings is what all layers come to. Overrides and --set name paths within it.
type Settings struct {
	Site
	ClusterSettings
	Workstation WorkstationSettings `key:"workstation" doc:"The operator's machine"`
}
