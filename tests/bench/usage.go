package main

import (
	"context"
	"time"

	"github.com/prometheus/procfs"
)

func cpuTime(pid int) (time.Duration, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), err
}

// peakMemory is the most that a process has had resident since it started.
func peakMemory(pid int) (uint64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return status.VmHWM, err
}

// A load is what the manager has used since it started, over all its threads.
type load struct {
	// waiting is time spent ready to run, with no core free.
	running, waiting time.Duration
	collections      uint64
}

func (s *auditedLab) managerLoad(ctx context.Context) (load, error) {
	metrics, err := s.Lab.Manager.Metrics(ctx)
	if err != nil {
		return load{}, err
	}
	threads, err := procfs.AllThreads(s.Lab.Manager.PID())
	if err != nil {
		return load{}, err
	}
	var sum load
	for _, series := range metrics.Series("go_gc_duration_seconds", nil) {
		sum.collections += series.GetSummary().GetSampleCount()
	}
	for _, thread := range threads {
		stat, err := thread.Schedstat()
		if err != nil {
			return load{}, err
		}
		sum.running += time.Duration(stat.RunningNanoseconds)
		sum.waiting += time.Duration(stat.WaitingNanoseconds)
	}
	return sum, nil
}
