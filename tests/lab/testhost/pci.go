package testhost

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A PCIDevice exists only as entries in a host's sysfs.
type PCIDevice struct {
	Vendor, Device uint16
	// Class holds the base class, subclass and programming interface, a byte each.
	Class uint32
}

const nvidia = 0x10de

// NVIDIA's devices, of which only the first two are GPUs.
var (
	A100         = PCIDevice{Vendor: nvidia, Device: 0x20b0, Class: 0x030200}
	RTX4090      = PCIDevice{Vendor: nvidia, Device: 0x2684, Class: 0x030000}
	RTX4090Audio = PCIDevice{Vendor: nvidia, Device: 0x22ba, Class: 0x040300}
	NVSwitch     = PCIDevice{Vendor: nvidia, Device: 0x1af1, Class: 0x068000}
)

// MI300X is an accelerator of AMD's.
var MI300X = PCIDevice{Vendor: 0x1002, Device: 0x74a1, Class: 0x120000}

// writePCIDevices fills the folder that a host sees as /sys/bus/pci. As in sysfs, devices/ holds only links.
func writePCIDevices(bus string, devices []PCIDevice) error {
	errs := []error{os.MkdirAll(filepath.Join(bus, "devices"), 0o755)}
	for i, device := range devices {
		address := fmt.Sprintf("0000:%02x:00.0", i+1)
		errs = append(errs,
			os.MkdirAll(filepath.Join(bus, "planted", address), 0o755),
			os.Symlink(filepath.Join("..", "planted", address), filepath.Join(bus, "devices", address)),
		)
		for name, value := range device.attributes() {
			errs = append(errs, os.WriteFile(filepath.Join(bus, "planted", address, name), []byte(value+"\n"), 0o444))
		}
	}
	return errors.Join(errs...)
}

func (d PCIDevice) attributes() map[string]string {
	return map[string]string{
		"vendor": fmt.Sprintf("0x%04x", d.Vendor),
		"device": fmt.Sprintf("0x%04x", d.Device),
		"class":  fmt.Sprintf("0x%06x", d.Class),
		"modalias": fmt.Sprintf("pci:v%08Xd%08Xsv%08Xsd%08Xbc%02Xsc%02Xi%02X",
			d.Vendor, d.Device, d.Vendor, 0, d.Class>>16, d.Class>>8&0xff, d.Class&0xff),
	}
}
