package store

import (
	"database/sql"
	"strings"
	"time"
)

// Token is what is known of an access token: all but its value.
type Token struct {
	Hash, Name, Role string
	States           []string
	CreatedBy        string
	// ExpiresAt and RevokedAt are zero for never.
	CreatedAt, ExpiresAt, RevokedAt time.Time
}

// AddToken stores a token. It takes the place of one of the same name that no longer works.
func (t *Tx) AddToken(token Token) (added bool, err error) {
	if err := t.exec(`DELETE FROM tokens WHERE name = $1 AND (revoked_at IS NOT NULL OR expires_at <= $2)`, token.Name, now()); err != nil {
		return false, err
	}
	return t.changes(`
		INSERT INTO tokens (hash, name, role, states, created_by, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT DO NOTHING`, token.Hash, token.Name, token.Role, strings.Join(token.States, "\n"), t.store.author, now(), optionalTime(token.ExpiresAt))
}

// changes runs a statement, and reports whether it met any row.
func (t *Tx) changes(query string, args ...any) (bool, error) {
	found, err := all(t.sql, column[int], query+` RETURNING 1`, args...)
	return len(found) > 0, err
}

// RevokeToken ends a token, and with it its sessions.
func (t *Tx) RevokeToken(name string) error {
	found, err := t.changes(`UPDATE tokens SET revoked_at = coalesce(revoked_at, $1) WHERE name = $2`, now(), name)
	if err == nil && !found {
		return &NotFoundError{"token", name}
	}
	return err
}

const selectTokens = `SELECT t.hash, name, role, states, created_by, created_at, t.expires_at, revoked_at FROM tokens t`

func scanToken(rows *sql.Rows, t *Token) error {
	var states string
	err := rows.Scan(&t.Hash, &t.Name, &t.Role, &states, &t.CreatedBy, timeColumn{&t.CreatedAt}, timeColumn{&t.ExpiresAt}, timeColumn{&t.RevokedAt})
	t.States = strings.Fields(states)
	return err
}

// Token returns the token with a hash.
func (s *Store) Token(hash string) (Token, error) {
	return one(s.readers, &NotFoundError{Kind: "token"}, scanToken, selectTokens+` WHERE hash = $1`, hash)
}

// Tokens lists the tokens by name.
func (s *Store) Tokens() ([]Token, error) {
	return all(s.readers, scanToken, selectTokens+` ORDER BY name`)
}

// AddSession lets another secret stand for a token until a time.
func (t *Tx) AddSession(hash, tokenHash string, until time.Time) error {
	if err := t.exec(`DELETE FROM sessions WHERE expires_at <= $1`, now()); err != nil {
		return err
	}
	return t.exec(`INSERT INTO sessions VALUES ($1, $2, $3)`, hash, tokenHash, until.UnixMilli())
}

// DeleteSession ends a session, if there is one.
func (t *Tx) DeleteSession(hash string) error {
	return t.exec(`DELETE FROM sessions WHERE hash = $1`, hash)
}

// SessionToken returns the token that a session stands for.
func (s *Store) SessionToken(hash string) (Token, error) {
	return one(s.readers, &NotFoundError{Kind: "session"}, scanToken,
		selectTokens+` JOIN sessions s ON s.token_hash = t.hash WHERE s.hash = $1 AND s.expires_at > $2`, hash, now())
}
