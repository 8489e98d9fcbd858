package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// tokenPrefix lets a secret scanner recognise a token.
const tokenPrefix = "terrace_"

// Token describes an access token.
type Token struct {
	// Value is known only when the token is made.
	Value string `json:"value,omitempty"`
	Identity
	// Status is "active", "expired" or "revoked".
	Status    string      `json:"status"`
	CreatedAt engine.Time `json:"created_at"`
	ExpiresAt engine.Time `json:"expires_at"`
	CreatedBy string      `json:"created_by"`
}

const active = "active"

func tokenFrom(t store.Token) Token {
	token := Token{
		Identity: Identity{t.Name, Role(t.Role), append([]string{}, t.States...)}, Status: active,
		CreatedAt: engine.Time(t.CreatedAt), ExpiresAt: engine.Time(t.ExpiresAt), CreatedBy: t.CreatedBy,
	}
	switch {
	case !t.RevokedAt.IsZero():
		token.Status = "revoked"
	case !t.ExpiresAt.IsZero() && !t.ExpiresAt.After(time.Now()):
		token.Status = "expired"
	}
	return token
}

// Grant asks for a token.
type Grant struct {
	Name   string   `json:"name"`
	Role   Role     `json:"role" enum:"viewer,operator,admin,state"`
	States []string `json:"states,omitempty"`
	// Seconds is how long it lasts, or 0 for ever.
	Seconds float64 `json:"expires_in_seconds,omitempty"`
}

func (g Grant) check() error {
	const century = 100 * 365 * 24 * 3600
	malformed := func(name string) bool {
		return name == "" || strings.ContainsFunc(name, unicode.IsSpace) || strings.Contains(strings.TrimSuffix(name, "*"), "*")
	}
	switch {
	case !slices.Contains(Roles(), g.Role):
		return fmt.Errorf("there is no role %q; choose viewer, operator, admin or state", g.Role)
	case (g.Role == State) != (len(g.States) > 0):
		return errors.New("the role state, and no other, needs the names of its states; give them with --state")
	case slices.ContainsFunc(g.States, malformed):
		return errors.New(`a state's name has no spaces, and a "*" only at its end`)
	case g.Seconds < 0 || g.Seconds > century:
		return errors.New("a token's lifetime lies between 0, for no limit, and 100 years")
	}
	return deploy.CheckID("token", g.Name)
}

// Tokens keeps the tokens of a store.
type Tokens struct{ Store *store.Store }

// hash needs no salt or stretching, because what it hides is random and long.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(secret))) // a pasted token often has a line end
	return hex.EncodeToString(sum[:])
}

// CreateToken makes a token, whose value is never shown again.
func (t Tokens) CreateToken(grant Grant) (Token, error) {
	if err := grant.check(); err != nil {
		return Token{}, err
	}
	secret := tokenPrefix + rand.Text()
	stored := store.Token{Hash: hash(secret), Name: grant.Name, Role: string(grant.Role), States: grant.States}
	if grant.Seconds > 0 {
		stored.ExpiresAt = time.Now().Add(time.Duration(grant.Seconds * float64(time.Second)))
	}
	err := t.Store.Write(func(tx *store.Tx) error {
		added, err := tx.AddToken(stored)
		if err == nil && !added {
			return &engine.ExistsError{Kind: "token", ID: grant.Name, Remedy: "choose another name, or revoke it first"}
		}
		return err
	})
	if err == nil {
		stored, err = t.Store.Token(stored.Hash)
	}
	token := tokenFrom(stored)
	token.Value = secret
	return token, err
}

// Tokens lists the tokens by name, without their values.
func (t Tokens) Tokens() ([]Token, error) {
	stored, err := t.Store.Tokens()
	tokens := make([]Token, len(stored))
	for at, token := range stored {
		tokens[at] = tokenFrom(token)
	}
	return tokens, err
}

// RevokeToken ends a token and its console sessions.
func (t Tokens) RevokeToken(name string) error {
	return t.Store.Write(func(tx *store.Tx) error { return tx.RevokeToken(name) })
}

// Identify returns the holder of a token.
func (t Tokens) Identify(token string) (Identity, error) {
	if token == "" {
		return Identity{}, unauthorized("this needs a token; an admin makes one with: terrace tokens create NAME --role ROLE")
	}
	return holder(t.Store.Token(hash(token)))
}

func holder(stored store.Token, err error) (Identity, error) {
	token := tokenFrom(stored)
	switch {
	case store.IsNotFound(err):
		return Identity{}, unauthorized("this server does not know the token")
	case err != nil:
		return Identity{}, &engine.Fault{Code: engine.CodeUnavailable, Message: "the server cannot read its store"}
	case token.Status != active:
		return Identity{}, unauthorized(fmt.Sprintf("the token %q is %s", token.Name, token.Status))
	}
	return token.Identity, nil
}

func unauthorized(message string) error {
	return &engine.Fault{Code: engine.CodeUnauthorized, Message: message}
}
