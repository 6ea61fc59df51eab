package v1beta1

// Keys of an installation Secret. The manager copies them into the claim's join Secret.
const (
	// InstallationKey holds an Installation as JSON. Our own installer writes it.
	InstallationKey = "installation"
	// InstallScriptKey and UninstallScriptKey hold a third-party installer's bash scripts.
	InstallScriptKey   = "install"
	UninstallScriptKey = "uninstall"
)
