package lab

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestStopQuotesADataRaceThatAProgramReported(t *testing.T) {
	const report = `WARNING: DATA RACE
Write at 0x00c00001c0f8 by goroutine 7:
  main.main.func1()
==================
`
	g := NewWithT(t)
	cluster, err := newCluster(ClusterOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(cluster.LogPath("manager"), []byte("Starting\n==================\n"+report+"Connected\n"), 0o600)).To(Succeed())

	g.Expect(cluster.Stop()).To(MatchError("manager.log: " + report))
	g.Expect(cluster.Dir).NotTo(BeADirectory())
}
