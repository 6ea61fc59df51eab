package cloudinit

import "regexp"

// Only these are replaced. Any other {{ }} is some other program's, such as a Prometheus rule's.
var (
	interfacePlaceholder = regexp.MustCompile(`\{\{\s*\.DefaultNetworkInterfaceName\s*\}\}`)
	hostnamePlaceholder  = regexp.MustCompile(`\{\{\s*\.Hostname\s*\}\}`)
	jinjaHostname        = regexp.MustCompile(`\{\{\s*(ds\.meta_data\.(local_)?hostname|(v1\.)?local_hostname)\s*\}\}`)
)

func (h Host) expand(text string) string {
	text = interfacePlaceholder.ReplaceAllLiteralString(text, h.DefaultInterface)
	return h.expandJinja(hostnamePlaceholder.ReplaceAllLiteralString(text, h.Name))
}

// expandJinja is safe in a command, since a host's name has only letters, digits, dots and hyphens.
func (h Host) expandJinja(text string) string {
	return jinjaHostname.ReplaceAllLiteralString(text, h.Name)
}
