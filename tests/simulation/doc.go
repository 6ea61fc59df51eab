// Package simulation runs the real reconcilers of hosts, health, machines, power, earmarks and the kept max, and the real
// agent, in virtual time and at their default settings. Around them are models of the API server, Cluster API, an
// autoscaler, kubelet, pods and BMCs, and an operator who does only what conditions advise. One seed gives one history.
//
// A history is 18 hosts and four teams for four days, with the events of events.go and batch.go: scaling, boots of 2 to 20
// minutes, hung boots and shutdowns, faulty BMCs, failing joins and releases, outages, people at the power button, replaced
// manifests, and restores of an earlier moment into the same cluster or a new one. Hosts fail FAILURES times in 1,000 days,
// and a reboot is assumed to cure three faults in four. One team has interruptible Machines and a kept max, and borrows from
// the reservations of two others. Some of its Nodes are empty, and some have a pod whose budget allows no eviction.
//
// A history fails, and prints that host's recent past, if:
//   - a team is handed a host that has failed and not passed since;
//   - a running Node is cleaned, rebooted, switched off or deleted, although its Machine stays and nobody has asked;
//   - a host is switched off on an order for an earlier boot, or has its power cut while its agent answers or it boots soundly;
//   - a cordoned host is switched, and nobody has asked, or two hosts are switched on together;
//   - lending breaks a rule of the package census;
//   - a pod gets less than its notice although its cluster answers, or a taint outlasts its earmark by a minute;
//   - the borrower's replicas or max would let it grow back;
//   - after the last fault, the fleet does not come to rest with no writes but heartbeats, or a host does not serve again.
//
// A second kind of history has only the faults of power, and no operator. It must recover by itself, and set no host aside.
// A third is one day with no fault, on which no team may wait within its reservation for longer than the notice and 30 s.
// A Site has no faults either, and is for a caller that brings its own pods and autoscaler.
//
// The API server has no admission or validation, and manager.go stands in for the watches, so the lab tests those. The hosts
// join by TLS bootstrap, install nothing, and all have a BMC.
package simulation
