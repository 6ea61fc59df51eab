package network_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/network"
	"github.com/fromzero-dev/fromzero/hostagent/system"
	"github.com/fromzero-dev/fromzero/tests/lab/simhost"
)

// addressed is a host whose one interface has some addresses.
type addressed struct {
	*simhost.Host

	addresses []string
}

func (h addressed) Interfaces() ([]infrav1.NetworkStatus, error) {
	return []infrav1.NetworkStatus{{NetworkInterfaceName: "eth0", IPAddrs: h.addresses}}, nil
}

var _ = DescribeTable("The address of an endpoint that is a name", func(ctx context.Context, before, after, removal string) {
	host, err := simhost.New(GinkgoT().TempDir(), simhost.Options{Name: "a"})
	Expect(err).NotTo(HaveOccurred())
	var ran string
	Expect(host.Install("getent", func(context.Context, system.Command) (string, error) {
		return "192.0.2.5       STREAM api.invalid\n192.0.2.5       DGRAM\n", nil
	})).To(Succeed())
	Expect(host.Install("ip", func(_ context.Context, command system.Command) (string, error) {
		ran += strings.Join(command.Args, " ")
		return "", nil
	})).To(Succeed())
	recorded, err := network.Record(ctx, addressed{host, strings.Fields(before)}, "api.invalid")
	Expect(err).NotTo(HaveOccurred())
	Expect(network.Restore(ctx, addressed{host, strings.Fields(after)}, recorded)).To(Succeed())
	Expect(ran).To(Equal(removal))
},
	Entry("is removed if the host gained it", "192.0.2.10/24", "192.0.2.10/24 192.0.2.5/32", "ip address delete 192.0.2.5/32 dev eth0"),
	Entry("stays if the host had it", "192.0.2.10/24 192.0.2.5/32", "192.0.2.10/24 192.0.2.5/32", ""),
	Entry("stays if the host has no other", "192.0.2.10/24", "192.0.2.5/24 fe80::1/64", ""),
)
