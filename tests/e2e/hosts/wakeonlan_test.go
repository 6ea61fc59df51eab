//go:build e2e

package hosts_test

import (
	"bytes"
	"context"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/fromzero-dev/fromzero/tests/fixture"
	"github.com/fromzero-dev/fromzero/tests/suite"
)

var _ = It("An agent broadcasts a neighbour's magic packet on its own network", func(ctx context.Context) {
	s := suite.NewFixture(ctx, management, fixture.Options{})
	relay := enrol(ctx, s, 0)
	neighbour := suite.Must(net.ListenUDP("udp4", &net.UDPAddr{Port: 9}))
	DeferCleanup(neighbour.Close)

	Expect(s.PatchHost(ctx, relay.Name, `{"wakeRequests": {"02:00:00:00:00:2a": "`+time.Now().Format(time.RFC3339)+`"}}`)).To(Succeed())
	packet := make([]byte, 1500)
	Expect(neighbour.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	size, from, err := neighbour.ReadFromUDPAddrPort(packet)
	Expect(err).NotTo(HaveOccurred())
	Expect(from.Addr()).To(Equal(relay.Address))
	Expect(packet[:size]).To(Equal(append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat([]byte{2, 0, 0, 0, 0, 42}, 16)...)))
})
