package engine

// Status says whether terrace's parts work.
type Status struct {
	// Status is "OK", or "Fail" if any service is inactive.
	Status   string             `json:"status"`
	Services map[string]Service `json:"services"`
}

// Service is one part in a [Status].
type Service struct {
	// Status is "Active" or "Inactive".
	Status string `json:"status"`
	Detail string `json:"detail"`
}

// OK reports whether every service is active.
func (s Status) OK() bool { return s.Status == "OK" }

// Add lists a service, as inactive if it has a problem.
func (s *Status) Add(name, detail string, problem error) {
	s.Services[name] = Service{"Active", detail}
	if problem != nil {
		s.Status, s.Services[name] = "Fail", Service{"Inactive", problem.Error()}
	}
}

// Status tries the store. It has an error only as a server's client does, which may not get an answer.
func (e *Engine) Status() (Status, error) {
	status := Status{Status: "OK", Services: map[string]Service{}}
	_, err := e.store.Promised()
	kind := "SQLite"
	if e.store.Shared() {
		kind = "PostgreSQL"
	}
	status.Add("store", kind, err)
	if e.dispatcher != nil && err == nil {
		workers, err := e.dispatcher.DescribeWorkers(e.config.Dispatch)
		status.Add("workers", workers, err)
	}
	return status, nil
}
