package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/http/httpproxy"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// proxyFor returns the cluster's proxy if it has one, and else the agent's own.
func proxyFor(secret map[string][]byte) (infrav1.Proxy, error) {
	own := httpproxy.FromEnvironment()
	proxy, origin := infrav1.Proxy{HTTP: own.HTTPProxy, HTTPS: own.HTTPSProxy, NoProxy: own.NoProxy}, "the agent's environment"
	if given := secret[infrav1.InstallationProxyKey]; len(given) > 0 {
		proxy, origin = infrav1.Proxy{}, "the join Secret"
		if json.Unmarshal(given, &proxy) != nil {
			return proxy, errors.New("the join Secret's proxy does not parse")
		}
	}
	if err := proxy.Validate(); err != nil {
		return proxy, fmt.Errorf("in %s, %w", origin, err)
	}
	return proxy, nil
}

// proxyEnvironment has each variable in both cases, since programs differ in which they read.
func proxyEnvironment(proxy infrav1.Proxy) []string {
	if proxy.HTTP == "" && proxy.HTTPS == "" {
		return nil
	}
	var entries []string
	for _, variable := range [][2]string{{"http_proxy", proxy.HTTP}, {"https_proxy", proxy.HTTPS}, {"no_proxy", proxy.NoProxy}} {
		name, value := variable[0], variable[1]
		entries = append(entries, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	return entries
}
