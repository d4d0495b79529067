package clustertest

import (
	"errors"
	"net"
	"strings"
	"sync"

	"github.com/miekg/dns"

	"github.com/clusterctl/clusterctl/pkg/internal/sim"
	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
)

// A zone holds the records of each name. Other names do not exist.
type zone map[string][]dns.RR

func (z zone) add(record dns.RR) {
	name := record.Header().Name
	z[name] = append(z[name], record)
}

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: dns.Fqdn(name), Rrtype: kind, Class: dns.ClassINET}
}

// addHost adds the forward and the reverse record of a host.
func (z zone) addHost(name, address string) {
	if ip := net.ParseIP(address); ip.To4() != nil {
		z.add(&dns.A{Hdr: header(name, dns.TypeA), A: ip})
	} else {
		z.add(&dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: ip})
	}
	arpa, _ := dns.ReverseAddr(address) // the demo's addresses are sound
	z.add(&dns.PTR{Hdr: header(arpa, dns.TypePTR), Ptr: dns.Fqdn(name)})
}

func (z zone) answer(query *dns.Msg) *dns.Msg {
	question := query.Question[0]
	reply := new(dns.Msg).SetReply(query)
	records, exists := z[strings.ToLower(question.Name)]
	reply.Authoritative = true
	if !exists {
		reply.Rcode = dns.RcodeNameError
	}
	for _, record := range records {
		if kind := record.Header().Rrtype; kind == question.Qtype || kind == dns.TypeCNAME {
			reply.Answer = append(reply.Answer, record)
		}
	}
	return reply
}

// serveDNS answers queries until conn is closed.
func serveDNS(conn net.PacketConn, records func() zone) {
	packet := make([]byte, dns.MinMsgSize)
	for {
		n, client, err := conn.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var query dns.Msg
		if err != nil || query.Unpack(packet[:n]) != nil || len(query.Question) != 1 {
			continue
		}
		reply, _ := records().answer(&query).Pack()
		_, _ = conn.WriteTo(reply, client) // If the reply is lost, the client asks again.
	}
}

const (
	loginAlias  = "login." + sim.Domain
	submitAlias = "submit." + sim.Domain
)

// zoneOf returns the records of the site's hosts and aliases.
func zoneOf(site *sim.Site) zone {
	z := zone{}
	z.addHost("localhost", sim.Loopback)
	for _, host := range site.Hosts {
		if address, ok := host.Inventory["address"].(string); ok {
			z.addHost(host.FQDN(), address)
		}
	}
	z.add(&dns.CNAME{Hdr: header(loginAlias, dns.TypeCNAME), Target: dns.Fqdn(site.Host(loginName).FQDN())})
	z.add(&dns.CNAME{Hdr: header(submitAlias, dns.TypeCNAME), Target: dns.Fqdn(loginAlias)})
	return z
}

// simulateDNS serves the hosts' names and addresses, and two aliases.
func simulateDNS(site *sim.Site) error {
	conn, err := loopback.ListenUDP()
	if err != nil {
		return err
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		serveDNS(conn, sync.OnceValue(func() zone { return zoneOf(site) }))
	}()
	site.OnClose(func() error {
		err := conn.Close()
		<-stopped
		return err
	})
	site.Spec.Set("services.dns", sim.Keys{
		"server":  conn.LocalAddr().String(),
		"aliases": []string{loginAlias, submitAlias},
	})
	return nil
}
