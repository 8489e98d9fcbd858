package store

// SetDependencies replaces the deployments that a consumer depends on for one
// cause, such as one of its instances.
func (t *Tx) SetDependencies(consumerID, cause string, providerIDs ...string) error {
	if err := t.exec(`DELETE FROM dependencies WHERE consumer_id = $1 AND cause = $2`, consumerID, cause); err != nil {
		return err
	}
	for _, providerID := range providerIDs {
		if err := t.AddDependency(consumerID, cause, providerID); err != nil {
			return err
		}
	}
	return nil
}

// AddDependency records that a consumer depends on a provider.
func (t *Tx) AddDependency(consumerID, cause, providerID string) error {
	return t.exec(`INSERT INTO dependencies VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, consumerID, providerID, cause)
}

// Providers returns the ids of the deployments that a consumer depends on for one cause.
func (s *Store) Providers(consumerID, cause string) ([]string, error) {
	return all(s.readers, column[string],
		`SELECT provider_id FROM dependencies WHERE consumer_id = $1 AND cause = $2 ORDER BY provider_id`, consumerID, cause)
}

// ProvidersBy returns the ids of the deployments that a consumer depends on for any cause that starts with prefix.
func (s *Store) ProvidersBy(consumerID, prefix string) ([]string, error) {
	return all(s.readers, column[string],
		`SELECT DISTINCT provider_id FROM dependencies WHERE consumer_id = $1 AND cause LIKE $2 ORDER BY provider_id`, consumerID, prefix+"%")
}

// Consumer returns the id of a deployment that depends on a provider for one cause, or "".
func (s *Store) Consumer(providerID, cause string) (string, error) {
	return firstOrZero(s.readers, column[string],
		`SELECT consumer_id FROM dependencies WHERE provider_id = $1 AND cause = $2 ORDER BY consumer_id LIMIT 1`, providerID, cause)
}

// Consumers returns the ids of the deployments that depend on a provider.
func (s *Store) Consumers(providerID string) ([]string, error) {
	return all(s.readers, column[string],
		`SELECT DISTINCT consumer_id FROM dependencies WHERE provider_id = $1 ORDER BY consumer_id`, providerID)
}
