package tools

// What installs Fromzero as its users do, and what that needs.
var (
	Helm        = Tool{"helm", "HELM", "install-tools", cache}
	Clusterctl  = Tool{"clusterctl", "CLUSTERCTL", "install-tools", cache}
	Tilt        = Tool{"tilt", "TILT", "install-tools", cache}
	CABundle    = Tool{"ca-bundle", "CA_BUNDLE", "install-tools", cache}
	CertManager = Tool{"cert-manager", "CERT_MANAGER", "install-tools", cache}
	Release     = Tool{"hack/release", "FROMZERO_RELEASE", "install-tools", bin}
)
