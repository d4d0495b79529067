package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
)

const prefix = "OTEL_EXPORTER_OTLP_"

// variables reads the standard variables. The library's own exporter would read
// the process's instead, and would link gRPC into every start of the command.
type variables func(string) string

// get prefers the variable for traces to the one for all signals.
func (v variables) get(name string) string {
	return strings.TrimSpace(cmp.Or(v(prefix+"TRACES_"+name), v(prefix+name)))
}

// endpoint is empty if nothing is to be exported.
func (v variables) endpoint() string {
	if v.get("ENDPOINT") == "" || strings.EqualFold(v("OTEL_SDK_DISABLED"), "true") || v("OTEL_TRACES_EXPORTER") == "none" {
		return ""
	}
	if v(prefix+"TRACES_ENDPOINT") != "" {
		return v.get("ENDPOINT")
	}
	return strings.TrimRight(v.get("ENDPOINT"), "/") + "/v1/traces"
}

func (v variables) client() (*client, error) {
	endpoint, err := url.Parse(v.endpoint())
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New(prefix + "ENDPOINT must be a URL such as http://localhost:4318")
	}
	if protocol := v.get("PROTOCOL"); protocol != "" && !strings.HasPrefix(protocol, "http/") {
		return nil, fmt.Errorf("%sPROTOCOL is %q, but only http/protobuf is spoken", prefix, protocol)
	}
	c := &client{endpoint: endpoint, header: http.Header{}, compress: v.get("COMPRESSION") == "gzip"}
	if !eachPair(v.get("HEADERS"), c.header.Set) {
		// The value is not quoted: it usually holds a token.
		return nil, errors.New(prefix + "HEADERS must read name=value,name=value")
	}
	timeout, err := strconv.ParseUint(cmp.Or(v.get("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return nil, errors.New(prefix + "TIMEOUT must be a number of milliseconds")
	}
	secure, err := v.tls()
	c.http = http.Client{
		Timeout:   time.Duration(timeout) * time.Millisecond,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure},
		// A redirect would carry the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, err
}

func (v variables) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if path := v.get("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%sCERTIFICATE: %w", prefix, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sCERTIFICATE: %s holds no PEM certificate", prefix, path)
		}
	}
	if path := v.get("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, v.get("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%sCLIENT_CERTIFICATE and CLIENT_KEY: %w", prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// resource describes this program. Of equal keys the last counts.
func (v variables) resource(version string) ([]attribute.KeyValue, error) {
	all := []attribute.KeyValue{attribute.String("service.name", "clusterctl"), attribute.String("service.version", version)}
	add := func(key, value string) { all = append(all, attribute.String(key, value)) }
	if !eachPair(v("OTEL_RESOURCE_ATTRIBUTES"), add) {
		return nil, errors.New("OTEL_RESOURCE_ATTRIBUTES must read name=value,name=value")
	}
	if name := v("OTEL_SERVICE_NAME"); name != "" {
		add("service.name", name)
	}
	return all, nil
}

// eachPair reads a=1,b=2 with percent-encoded values, and reports whether it could.
func eachPair(list string, use func(key, value string)) bool {
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		key = strings.TrimSpace(key)
		if !found || key == "" || err != nil {
			return false
		}
		use(key, value)
	}
	return true
}
