package lab

import (
	"net"
	"net/netip"
)

var loopback = netip.MustParseAddr("127.0.0.1")

// reservePort finds a free port for a program that is about to start.
//
// It leaves a closed connection on the port. For the minute that this lingers in
// TIME_WAIT the kernel offers the port to no other lab, yet a server that asks
// for it by number, with SO_REUSEADDR as Go does, gets it.
func reservePort(ip netip.Addr) (netip.AddrPort, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer listener.Close()
	address, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil {
		return netip.AddrPort{}, err
	}
	caller, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer caller.Close()
	answerer, err := listener.Accept()
	if err != nil {
		return netip.AddrPort{}, err
	}
	return address, answerer.Close()
}
