// Guestagent runs commands on a virtual test host for the tests, which reach it over their own bridge.
package main

import (
	"log"
	"net/http"
	"os/exec"
	"time"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/process"
)

func main() {
	server := &http.Server{Addr: ":7000", Handler: http.HandlerFunc(run), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

// run takes the command from the query and its input from the body. A failure is the whole answer.
func run(w http.ResponseWriter, r *http.Request) {
	command := r.URL.Query()["word"]
	cmd := exec.CommandContext(r.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.WaitDelay = r.Body, time.Second
	stdout, _, err := process.Output(cmd)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write([]byte(stdout))
}
