package api

import (
	"encoding/json"
	"errors"
	"fmt"
)

// A Pool is a VCloud node pool, as far as scaling needs it.
type Pool struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	CurrentSize  int32    `json:"currentSize"`
	DesiredSize  int32    `json:"desiredSize"`
	MinSize      int32    `json:"minSize"`
	MaxSize      int32    `json:"maxSize"`
	InstanceType string   `json:"instanceType"`
	Zone         string   `json:"zone"`
	MachineIDs   []string `json:"machines"`

	// Defect says why the other fields cannot be trusted. It is kept here so that one bad
	// entry in a list does not cost the rest.
	Defect error `json:"-"`
}

// MachineCount is how many machines the pool says it has.
func (p Pool) MachineCount() int32 {
	return max(p.CurrentSize, int32(len(p.MachineIDs)))
}

// A Machine is a virtual machine in a pool.
type Machine struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	PoolID string `json:"nodePoolId,omitempty"`
}

func decodePool(text json.RawMessage) Pool {
	const absent = -1
	pool := Pool{DesiredSize: absent}
	switch err := json.Unmarshal(text, &pool); {
	case err != nil:
		pool.Defect = fmt.Errorf("the API's record of the pool is malformed: %w", err)
	case pool.ID == "":
		pool.Defect = errors.New("the API's record of the pool has no id")
	case pool.DesiredSize < 0 && pool.MachineCount() > 0:
		// Read as zero, the next scale-up would shrink the pool.
		pool.Defect = errors.New("the API's record of the pool has no valid desiredSize")
	}
	pool.DesiredSize = max(pool.DesiredSize, 0)
	return pool
}

// decodeList tells a list that is empty or null from one that is not there at all.
func decodeList[T any](r reply, name string, text json.RawMessage, limit int) ([]T, error) {
	if text == nil {
		return nil, fmt.Errorf("the reply has no %q", name)
	}
	var list []T
	if err := json.Unmarshal(text, &list); err != nil {
		return nil, fmt.Errorf("the reply's %q is malformed: %w", name, err)
	}
	if len(list) > limit {
		return nil, fmt.Errorf("the reply lists %d %s, and the limit is %d", len(list), name, limit)
	}
	if err := r.checkUnpaged(len(list)); err != nil {
		return nil, err
	}
	return list, nil
}
