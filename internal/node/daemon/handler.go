package daemon

import (
	"errors"
	"maps"
	"slices"

	"durans/internal/node/health"
	"durans/internal/protocol/control"
	"durans/internal/transport/remote"
)

// handler is the remote.Handler of a Server: it gives each connection to a query, a session or a worker.
type handler struct{ *Server }

// Greeted implements remote.Handler.
func (s handler) Greeted(conn remote.Conn, greeting remote.Greeting) {
	defer conn.Abort()
	var c *session
	var err error
	switch greeting.Purpose {
	case remote.ForStatus:
		_ = conn.Answer(remote.Answer{Status: s.status(), Inventories: s.nodes.inventories}) // nobody is left to tell of a failure
		return
	case remote.ForHealth:
		statuses := health.Survey(s.nodes.devices, s.config.Quarantine, s.logHealth)
		libraries := map[string][]control.Library{}
		for api, n := range s.nodes.byAPI {
			libraries[api] = n.AllLibraries(s.closing)
		}
		_ = conn.Answer(remote.Answer{Status: s.status(), Inventories: s.nodes.inventories, Health: statuses, Libraries: libraries}) // as above
		return
	case remote.ForLibraries:
		_ = conn.Answer(s.answerLibraries(greeting)) // as above
		return
	case remote.ForDrain:
		s.answerDrain(conn)
		return
	case remote.ForWork:
		c, err = s.openSession(greeting, conn.RemoteAddr().String())
	case remote.ForResume:
		c, err = s.findSession(greeting)
	default:
		err = errors.New("it was asked for something that it does not do")
	}
	if err != nil {
		s.log.Warn("client refused", "from", conn.RemoteAddr().String(), "reason", err.Error())
		s.metrics.refused.Inc()
		_ = conn.Answer(remote.Answer{Refusal: err.Error()}) // as above
		return
	}
	c.serveConnection(conn, greeting.Purpose == remote.ForResume)
}

// answerLibraries says what a worker would use for the libraries that a greeting names. A name is never taken for a path.
func (s *Server) answerLibraries(greeting remote.Greeting) remote.Answer {
	n := s.nodes.byAPI[greeting.API]
	if n == nil {
		return remote.Answer{Refusal: "it shares no device through --api " + greeting.API}
	}
	found, err := n.Libraries(control.LoadLibraries{Names: greeting.Libraries}, s.closing)
	if err != nil {
		return remote.Answer{Refusal: err.Error()}
	}
	return remote.Answer{Status: s.status(), Libraries: map[string][]control.Library{greeting.API: found}}
}

// findSession returns the session that a new connection resumes.
func (s *Server) findSession(greeting remote.Greeting) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.sessions[greeting.Claim]; c != nil && c.id == greeting.Session && !c.closing {
		return c, nil
	}
	return nil, errors.New("it no longer has this program's worker, having restarted or timed it out")
}

// Link implements remote.Handler.
func (s handler) Link(name string, socket int, prefix []byte) bool {
	s.mu.Lock()
	sessions := slices.Collect(maps.Values(s.sessions))
	s.mu.Unlock()
	for _, c := range sessions {
		taken := c.nodeSession.Connect(name, socket, prefix)
		if taken {
			return true
		}
	}
	return false
}

// Rejected implements remote.Handler.
func (s handler) Rejected(from string, why error) {
	s.metrics.rejected.Inc()
	withinLimit := s.metrics.countRejectionLine()
	if withinLimit {
		s.log.Warn("connection rejected", "from", from, "reason", why.Error())
	}
}
