package deploy

import "time"

// LastCheck returns the status that the last drift check gave, and its time. An apply clears both.
func (f Facts) LastCheck() (status string, at time.Time) {
	check := f.System.Get(DriftProperty)
	at, _ = time.Parse(time.RFC3339, check.Get("timestamp").Text()) // without a check it is the zero time
	return check.Get("status").Text(), at
}
