package accelerator

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Function is one function of a device on the PCI bus.
type Function struct {
	Address string
	// ID is the vendor's and the device's, such as 10de-2330.
	ID    string
	Class string
}

// OfFunction returns the vendor of a function that is an accelerator card, or nil. It needs the rest of the bus to
// recognise integrated graphics, which do not count.
func OfFunction(function Function, bus []Function) *Vendor {
	vendor := OfPCIID(function.ID)
	if vendor == nil || !hasAnyPrefix(function.Class, vendor.Classes) || slices.Contains(vendor.Excluded, deviceID(function.ID)) {
		return nil
	}
	slot := function.Address[:strings.LastIndex(function.Address, ".")+1]
	besideChipset := slot != "" && slices.ContainsFunc(bus, func(other Function) bool {
		return strings.HasPrefix(other.Address, slot) && strings.HasPrefix(other.ID, vendor.ChipsetVendor+"-")
	})
	if (function.Address == vendor.IntegratedAt || besideChipset) && !strings.HasPrefix(function.Class, processing) {
		return nil
	}
	return vendor
}

// OfPCIID returns the vendor that an ID begins with, or nil.
func OfPCIID(id string) *Vendor {
	return find(func(v *Vendor) bool { return strings.HasPrefix(id, v.PCIVendor+"-") })
}

// ResourceOf returns the name under which a whole card with this ID is offered.
func (v *Vendor) ResourceOf(id string) corev1.ResourceName {
	for start, name := range v.Older {
		if strings.HasPrefix(deviceID(id), start) {
			return corev1.ResourceName(name)
		}
	}
	return corev1.ResourceName(v.Resource)
}

// Model returns a card's usual name, such as h100, or "" if it is not among the common ones.
func Model(id string) string { return models[id] }

func deviceID(id string) string {
	_, device, _ := strings.Cut(id, "-")
	return device
}

func find(matches func(*Vendor) bool) *Vendor {
	if i := slices.IndexFunc(Vendors, matches); i >= 0 {
		return Vendors[i]
	}
	return nil
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
