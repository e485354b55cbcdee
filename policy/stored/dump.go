package stored

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/certfence/certfence/policy"
)

// DumpVersion is the version of the format that "certfence dump" writes. A later release reads every earlier one.
const DumpVersion = 1

// The files of a dump, besides one of objects for each cluster.
const (
	DumpIndexFile = "certfence-dump.json"
	DumpDNSFile   = "dns.json"
)

// A Dump is the index of a dump's folder.
type Dump struct {
	Version int `json:"version"`
	// WrittenBy is the release of certfence.
	WrittenBy string    `json:"writtenBy"`
	Time      time.Time `json:"time"`
	Flags     DumpFlags `json:"flags"`
	// Clusters is empty until the dump is complete.
	Clusters []DumpedCluster `json:"clusters"`
}

// DumpFlags are the flags that the dump was taken with. They are the defaults of the command that reads it.
type DumpFlags struct {
	Namespace       string `json:"namespace,omitempty"`
	PolicyNamespace string `json:"policyNamespace"`
	// Policy is what the files of --policy merged to.
	Policy        json.RawMessage `json:"policy,omitempty"`
	Resolvers     []string        `json:"resolvers,omitempty"`
	EdgeAddresses []string        `json:"edgeAddresses,omitempty"`
	EdgeHostnames []string        `json:"edgeHostnames,omitempty"`
}

// A DumpedCluster has either a File of objects, or the Error that kept it from being read.
type DumpedCluster struct {
	Name        string      `json:"name"`
	KarmadaName string      `json:"karmadaName,omitempty"`
	Role        policy.Role `json:"role,omitempty"`
	File        string      `json:"file,omitempty"`
	Error       string      `json:"error,omitempty"`
	Gaps        []DumpedGap `json:"gaps,omitempty"`
}

// A DumpedGap is a part of a cluster that was not read. cluster.Gap describes the fields.
type DumpedGap struct {
	Kind     string   `json:"kind"`
	Cause    string   `json:"cause"`
	Message  string   `json:"message,omitempty"`
	ListedIn []string `json:"listedIn,omitempty"`
	Objects  []string `json:"objects,omitempty"`
}

// A DNSAnswer is what one resolver said to one question. DumpDNSFile holds a list of them.
type DNSAnswer struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Resolver is empty for the system's.
	Resolver string `json:"resolver,omitempty"`
	// Status is one of Answered, NXDomain, Looped, Bogus and Failed.
	Status    string       `json:"status"`
	Problem   string       `json:"problem,omitempty"`
	Aliases   []string     `json:"aliases,omitempty"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
	CAA       []CAARecord  `json:"caa,omitempty"`
	SOA       bool         `json:"soa,omitempty"`
	NS        []string     `json:"ns,omitempty"`
	TXT       []string     `json:"txt,omitempty"`
}

// A CAARecord is one record of a DNSAnswer.
type CAARecord struct {
	Flags uint8  `json:"flags"`
	Tag   string `json:"tag"`
	Value string `json:"value"`
}
