package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/vcloud/api"
)

// enabledTag is the only discovery tag accepted. The API reports no tags, so it stands for "the pool has bounds in VCloud".
const enabledTag = "autoscaler.k8s.io.infra.vnetwork.dev/enabled=true"

// A Selection says which pools to scale. The zero value discovers them.
type Selection struct {
	named    []namedPool
	discover bool
}

type namedPool struct {
	name string // or id
	Bounds
}

// Bounds are the sizes between which a pool is scaled.
type Bounds struct{ Min, Max int32 }

// AddNodes reads MIN:MAX:NAME.
func (s *Selection) AddNodes(text string) error {
	parts := strings.SplitN(text, ":", 3)
	if len(parts) != 3 || parts[2] == "" {
		return errors.New("expected MIN:MAX:NAME")
	}
	minimum, minErr := capacity.ParseCount(parts[0])
	maximum, maxErr := capacity.ParseCount(parts[1])
	switch {
	case minErr != nil || maxErr != nil:
		return errors.New("MIN and MAX must be whole numbers of 0 or more")
	case maximum < max(minimum, 1):
		return errors.New("MAX must be at least 1, and at least MIN")
	case slices.Contains(s.names(), parts[2]):
		return fmt.Errorf("pool %q is given twice", parts[2])
	}
	s.named = append(s.named, namedPool{parts[2], Bounds{minimum, maximum}})
	return nil
}

// AddDiscovery reads vcloud:tag=TAG or vcloud:TAG. To ignore any other tag would scale
// pools that the user meant to leave out.
func (s *Selection) AddDiscovery(text string) error {
	if text != "vcloud:tag="+enabledTag && text != "vcloud:"+enabledTag {
		return fmt.Errorf("the VCloud API reports no tags, so only vcloud:tag=%s has a meaning; choose pools with --nodes", enabledTag)
	}
	s.discover = true
	return nil
}

func (s Selection) names() []string {
	var names []string
	for _, pool := range s.named {
		names = append(names, pool.name)
	}
	return names
}

// includes keeps a pool with a defect, whose bounds may be what was unreadable, so that it is reported.
func (s Selection) includes(pool api.Pool) bool {
	discovering := s.discover || len(s.named) == 0
	return len(s.matching(pool)) > 0 || discovering && (pool.MinSize > 0 || pool.MaxSize > 0 || pool.Defect != nil)
}

func (s Selection) matching(pool api.Pool) []namedPool {
	return slices.DeleteFunc(slices.Clone(s.named), func(n namedPool) bool { return !hasNameOrID(pool, n.name) })
}

// bounds returns an included pool's minimum and maximum. All is the whole listing, to detect an ambiguous name.
func (s Selection) bounds(pool api.Pool, all []api.Pool) (Bounds, error) {
	named := s.matching(pool)
	switch {
	case len(named) > 1:
		return Bounds{}, errors.New("--nodes gives it twice, by name and by id")
	case len(named) == 1:
		if slices.ContainsFunc(all, func(other api.Pool) bool { return other.ID != pool.ID && hasNameOrID(other, named[0].name) }) {
			return Bounds{}, fmt.Errorf("more than one pool is called %q: give --nodes an id", named[0].name)
		}
		return named[0].Bounds, nil
	case pool.MinSize < 0 || pool.MinSize > pool.MaxSize:
		return Bounds{}, fmt.Errorf("VCloud gives it minSize %d and maxSize %d: correct them, or use --nodes", pool.MinSize, pool.MaxSize)
	}
	return Bounds{pool.MinSize, pool.MaxSize}, nil
}

func hasNameOrID(pool api.Pool, name string) bool {
	return name == pool.ID || name == pool.Name
}
