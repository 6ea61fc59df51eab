// Package externalgrpc is the wire protocol between Cluster Autoscaler and a provider outside it.
package externalgrpc

//go:generate go run ./generate externalgrpc.proto
