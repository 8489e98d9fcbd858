package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"slices"
)

// privateName hides a digest or a location, which would otherwise let someone
// without the key confirm a guess at what is stored.
func (s *Store) privateName(text string) string {
	mac := hmac.New(sha256.New, s.namingKey)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

// MissingBlobs returns those of the digests that it lacks.
func (s *Store) MissingBlobs(digests []string) (missing []string, _ error) {
	for _, digest := range digests {
		found, err := all(s.readers, column[int], `SELECT 1 FROM blobs WHERE name = $1`, s.privateName(digest))
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			missing = append(missing, digest)
		}
	}
	return missing, nil
}

// PutBlobs stores those of the digests that it lacks, calling read for each.
func (s *Store) PutBlobs(digests []string, read func(digest string) ([]byte, error)) error {
	missing, err := s.MissingBlobs(digests)
	if len(missing) == 0 {
		return err
	}
	slices.Sort(missing) // so that two writers of the same files cannot wait for each other
	return s.WriteTo("blobs from "+missing[0], func(t *Tx) error {
		for _, digest := range missing {
			data, err := read(digest)
			if err != nil {
				return err
			}
			err = t.exec(`INSERT INTO blobs VALUES ($1, $2) ON CONFLICT DO NOTHING`, s.privateName(digest), sealed(s, &data))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Blob returns the content with the given digest.
func (s *Store) Blob(digest string) ([]byte, error) {
	return one(s.readers, &NotFoundError{"stored file", digest}, s.scanSealedBytes,
		`SELECT sealed_data FROM blobs WHERE name = $1`, s.privateName(digest))
}

func (s *Store) scanSealedBytes(rows *sql.Rows, data *[]byte) error {
	return rows.Scan(sealed(s, data))
}

// Fingerprint tells texts apart, and reveals nothing of them to someone without the key.
func (s *Store) Fingerprint(text string) string { return s.privateName(text) }
