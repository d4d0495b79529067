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

// variables reads the standard OTEL variables through a getenv function. The library's
// own exporter is not used: it would read the environment of the process, and would
// link gRPC into the command, which slows every start.
type variables func(string) string

// get returns a variable of the exporter. The variable for traces goes before the
// variable for all signals.
func (v variables) get(name string) string {
	return strings.TrimSpace(cmp.Or(v(prefix+"TRACES_"+name), v(prefix+name)))
}

// endpoint returns the URL to post to. It is empty if nothing is to be exported.
func (v variables) endpoint() string {
	disabled := strings.EqualFold(v("OTEL_SDK_DISABLED"), "true") || v("OTEL_TRACES_EXPORTER") == "none"
	endpoint := v.get("ENDPOINT")
	if disabled || endpoint == "" {
		return ""
	}
	// The variable for traces is a whole URL. The variable for all signals is only a base.
	if v(prefix+"TRACES_ENDPOINT") != "" {
		return endpoint
	}
	return strings.TrimRight(endpoint, "/") + "/v1/traces"
}

// client returns a client with the settings of the variables.
func (v variables) client() (*client, error) {
	endpoint, err := url.Parse(v.endpoint())
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errors.New(prefix + "ENDPOINT must be a URL such as http://localhost:4318")
	}
	if protocol := v.get("PROTOCOL"); protocol != "" && !strings.HasPrefix(protocol, "http/") {
		return nil, fmt.Errorf("%sPROTOCOL is %q, but only http/protobuf is spoken", prefix, protocol)
	}
	header := http.Header{}
	wellFormed := eachPair(v.get("HEADERS"), header.Set)
	if !wellFormed {
		// The message does not quote the value, which usually holds a token.
		return nil, errors.New(prefix + "HEADERS must read name=value,name=value")
	}
	milliseconds, err := strconv.ParseUint(cmp.Or(v.get("TIMEOUT"), "10000"), 10, 31)
	if err != nil {
		return nil, errors.New(prefix + "TIMEOUT must be a number of milliseconds")
	}
	tlsConfig, err := v.tls()
	if err != nil {
		return nil, err
	}
	return &client{
		endpoint: endpoint,
		header:   header,
		compress: v.get("COMPRESSION") == "gzip",
		http: http.Client{
			Timeout:   time.Duration(milliseconds) * time.Millisecond,
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig},
			// A redirect would carry the headers to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// tls returns the TLS settings, with the CA and the client certificate that the variables name.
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

// resource returns the attributes that describe this program. If a key comes twice,
// the later value counts.
func (v variables) resource(version string) ([]attribute.KeyValue, error) {
	var all []attribute.KeyValue
	add := func(key, value string) { all = append(all, attribute.String(key, value)) }
	add("service.name", "clusterctl")
	add("service.version", version)
	wellFormed := eachPair(v("OTEL_RESOURCE_ATTRIBUTES"), add)
	if !wellFormed {
		return nil, errors.New("OTEL_RESOURCE_ATTRIBUTES must read name=value,name=value")
	}
	if name := v("OTEL_SERVICE_NAME"); name != "" {
		add("service.name", name)
	}
	return all, nil
}

// eachPair calls use for each pair of a list such as a=1,b=2, whose values are
// percent-encoded. It reports whether the list is well formed.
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
