// Package wol sends Wake-on-LAN's magic packet.
package wol

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
)

// Port is the customary UDP port for Wake-on-LAN. Network cards accept the packet on any.
const Port = 9

func magicPacket(mac string) ([]byte, error) {
	address, err := net.ParseMAC(mac)
	return append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(address, 16)...), err
}

// Send sends the magic packet for a MAC address in one datagram, usually to a broadcast address.
func Send(ctx context.Context, mac string, to netip.AddrPort) error {
	packet, err := magicPacket(mac)
	if err != nil {
		return err
	}
	connection, err := new(net.Dialer).DialContext(ctx, "udp", to.String())
	if err != nil {
		return err
	}
	_, err = connection.Write(packet)
	return errors.Join(err, connection.Close())
}
