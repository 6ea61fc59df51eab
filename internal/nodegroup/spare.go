package nodegroup

// Rival is a group, or a lone Machine, that is waiting for hosts.
type Rival struct {
	Wants int
	// Hosts names the available hosts that it would accept.
	Hosts []string
}

// Spare returns how many of the hosts a group can have once the rivals are served as well as they can
// be. A rival that could be served elsewhere costs the group nothing: when in doubt the guard admits.
func Spare(hosts []string, rivals []Rival) int32 {
	m := matching{holders: map[string]*seeker{}}
	for _, rival := range rivals {
		m.serve(rival)
	}
	return m.serve(Rival{Wants: len(hosts), Hosts: hosts})
}

// matching is a maximum bipartite matching, grown along augmenting paths. Nobody loses a host except
// for another.
type matching struct {
	holders map[string]*seeker
}

type seeker struct {
	hosts []string
	// untried may still hold a host that nobody has. One that is taken is never given up again.
	untried []string
}

func (m matching) serve(rival Rival) (served int32) {
	s := &seeker{hosts: rival.Hosts, untried: rival.Hosts}
	for int(served) < rival.Wants && m.findHost(s, map[*seeker]bool{}) {
		served++
	}
	return served
}

func (m matching) findHost(s *seeker, asked map[*seeker]bool) bool {
	for ; len(s.untried) > 0; s.untried = s.untried[1:] {
		if host := s.untried[0]; m.holders[host] == nil {
			m.holders[host] = s
			return true
		}
	}
	asked[s] = true
	for _, host := range s.hosts {
		if holder := m.holders[host]; !asked[holder] && m.findHost(holder, asked) {
			m.holders[host] = s
			return true
		}
	}
	return false
}
