package allocate

import (
	"cmp"
	"slices"
	"time"
)

// A queue is a group's place in a dry run.
type queue struct {
	*Group

	wants  int
	served []*Host
	// options are the hosts that it has yet to try, in order.
	options []*Host
	// quotas are those over any of its hosts. They and the contest are known only where queues must take turns.
	quotas  []*Quota
	contest *contest
	// failedLately is true while any host is set aside for it.
	failedLately bool
	// domain is the value of a required topology's label that it is held to.
	domain     string
	withheldBy string
}

func (f *Fleet) queues(withComing bool) (queues []*queue) {
	for _, group := range f.Groups {
		q := &queue{Group: group, wants: len(group.Waiting)}
		if withComing {
			q.wants += group.Coming
		}
		if q.wants > 0 {
			queues = append(queues, q)
		}
	}
	return queues
}

func (q *queue) unserved() int { return q.wants - len(q.served) }

// serve gives out hosts one at a time, each to the queue whose turn it then is.
func (l *ledger) serve(queues []*queue) {
	queues = slices.DeleteFunc(slices.Clone(queues), func(q *queue) bool { return q.unserved() == 0 })
	for _, q := range queues {
		l.chooseDomain(q)
		q.options = l.options(q)
	}
	if len(queues) > 1 {
		l.enter(queues)
	}
	for len(queues) > 0 {
		first := slices.MinFunc(queues, l.byTurn)
		host := l.serveOne(first)
		if host != nil && len(queues) > 1 {
			l.count(first.contest, host)
		}
		if host == nil || first.unserved() == 0 {
			queues = slices.DeleteFunc(queues, func(q *queue) bool { return q == first })
		}
	}
}

// serveOne gives a queue the first of its options that it may have, or returns nil.
func (l *ledger) serveOne(q *queue) *Host {
	for len(q.options) > 0 {
		host := q.options[0]
		q.options = q.options[1:]
		if !l.offers(q, host) {
			continue
		}
		if quota, _ := l.withholding(q.User, host); quota != "" {
			q.withheldBy = quota
			continue
		}
		l.give(q.User, host)
		q.served = append(q.served, host)
		return host
	}
	return nil
}

// byTurn puts reservations first. Interruptible Machines come last, since they would have to give way at once.
// Next is the namespace that is furthest below its share, and then the Machine that has waited longest.
func (l *ledger) byTurn(a, b *queue) int {
	return cmp.Or(
		trueFirst(l.withinReservation(a), l.withinReservation(b)),
		trueFirst(!a.Interruptible, !b.Interruptible),
		cmp.Compare(l.surplus(a), l.surplus(b)),
		l.waitingSince(a).Compare(l.waitingSince(b)),
		cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(a.Requester.Group, b.Requester.Group),
	)
}

func (l *ledger) withinReservation(q *queue) bool {
	return !q.Interruptible && l.hasReservationIn(q.Namespace, q.quotas)
}

// hasReservationIn counts only one that is not used up.
func (l *ledger) hasReservationIn(namespace string, quotas []*Quota) bool {
	return slices.ContainsFunc(quotas, func(quota *Quota) bool { return l.unused(share{quota, namespace}) > 0 })
}

func (l *ledger) waitingSince(q *queue) time.Time {
	if next := len(q.served); next < len(q.Waiting) {
		return q.Waiting[next].Since
	}
	return l.Now
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
