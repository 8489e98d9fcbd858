package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// mostWriters leaves connections for the reads that a change makes.
	mostConnections, mostWriters = 10, 5
	// idleTime is short because PostgreSQL allows few connections, and each Terraform command has a process that needs one.
	idleTime = time.Second
	// probes is how many keepalives may go unanswered.
	probes = 3
)

// keepalive has both ends give a silent connection up within the lease.
func (p *postgres) keepalive() (interval, silence time.Duration) {
	interval = max(p.lease/(probes+2), time.Second)
	return interval, interval * (probes + 1)
}

func (p *postgres) tune() {
	interval, silence := p.keepalive()
	p.config.ConnectTimeout = cmp.Or(p.config.ConnectTimeout, connectTimeout)
	dialer := &net.Dialer{
		Timeout: p.config.ConnectTimeout, Control: limitUnacknowledged(silence),
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: interval, Interval: interval, Count: probes},
	}
	p.config.DialFunc = dialer.DialContext
	p.config.RuntimeParams["application_name"] = cmp.Or(p.config.RuntimeParams["application_name"], "terrace")
	p.config.RuntimeParams["client_encoding"] = "UTF8"
	// During a failover an address may lead to a standby. This goes on to the URL's next host, or fails.
	p.config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	p.config.AfterConnect = p.settle
}

// settings are what the store relies on, whatever the database or the user has for its defaults.
func (p *postgres) settings() map[string]any {
	interval, silence := p.keepalive()
	settings := map[string]any{
		"tcp_keepalives_idle": int(interval.Seconds()), "tcp_keepalives_interval": int(interval.Seconds()),
		"tcp_keepalives_count": probes, "tcp_user_timeout": silence.Milliseconds(),
		// A write reads after it has waited for its turn, and must see what was committed meanwhile.
		"default_transaction_isolation": "read committed",
		"synchronous_commit":            "on",
		// That wait may be long, as may a backup, and a suspended process keeps its connection.
		"statement_timeout": 0, "lock_timeout": 0, "transaction_timeout": 0, "idle_in_transaction_session_timeout": 0, "idle_session_timeout": 0,
	}
	if p.schema != "" {
		settings["search_path"] = pgx.Identifier{p.schema}.Sanitize()
	} else if p.namedPath != "" {
		settings["search_path"] = p.namedPath
	}
	return settings
}

// applySettings skips those that an older server lacks, and keeps any synchronous_commit that waits for the disk.
const applySettings = `
	SELECT extract(epoch FROM pg_postmaster_start_time()), count(set_config(key, value, false)) FROM json_each_text($1)
	WHERE current_setting(key, true) IS NOT NULL AND (key <> 'synchronous_commit' OR current_setting(key, true) = 'off')`

// settle prepares a connection after its start, at which a pooler refuses all but a few settings.
func (p *postgres) settle(ctx context.Context, conn *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	settings, _ := json.Marshal(p.settings()) // strings and numbers always encode
	result := conn.ExecParams(ctx, applySettings, [][]byte{settings}, nil, nil, nil).Read()
	if result.Err == nil {
		p.sockets.add(conn, string(result.Rows[0][0]))
	}
	return result.Err
}

func (p *postgres) openDB() *sql.DB {
	return sql.OpenDB(pgConnector{stdlib.GetConnector(*p.config), &p.patient})
}

func (p *postgres) connect() error {
	p.db = p.openDB()
	p.db.SetMaxOpenConns(mostConnections)
	p.db.SetMaxIdleConns(mostConnections)
	p.db.SetConnMaxIdleTime(idleTime)
	p.receipts = make(chan *receipt, mostWriters)
	for range mostWriters {
		p.receipts <- &receipt{writer: rand.Text()}
	}
	return p.retry(p.survey)
}

// survey checks the database, and keeps this connection and all later ones to the store's schema.
func (p *postgres) survey() error {
	ctx := context.Background()
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var schema, storeIn, encoding string
	var seenPort int
	err = conn.QueryRowContext(ctx, `
		SELECT coalesce(current_schema(), ''), current_setting('server_encoding'), coalesce(inet_client_port(), 0),
		coalesce((SELECT nspname FROM pg_namespace n JOIN pg_class c ON n.oid = relnamespace WHERE c.oid = to_regclass('store_format')), '')`,
	).Scan(&schema, &encoding, &seenPort, &storeIn)
	switch {
	case err != nil:
		return err
	case schema == "":
		return errors.New("its search_path names no schema that exists and is open to this user; create one with CREATE SCHEMA")
	case storeIn != "" && storeIn != schema:
		return fmt.Errorf("its search_path has the empty schema %q before the store in %q; choose one with search_path=NAME in the URL", schema, storeIn)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the database's encoding is %s, which cannot hold every text; create one with ENCODING 'UTF8'", encoding)
	}
	p.schema = schema
	if _, err := conn.ExecContext(ctx, `SET search_path = `+pgx.Identifier{schema}.Sanitize()); err != nil {
		return err
	}
	return conn.Raw(func(raw any) error {
		// What stands between us and the server comes from a port of its own. Over a Unix socket there is none.
		var ownPort int
		if own, ok := raw.(pgConn).Conn.Conn().PgConn().Conn().LocalAddr().(*net.TCPAddr); ok {
			ownPort = own.Port
		}
		p.session.proxied = seenPort != ownPort
		return nil
	})
}

// sockets closes the connections that lead nowhere. Keepalives do not find those
// that end at a proxy, which answers them for a server that has vanished.
type sockets struct {
	mu sync.Mutex // guards the fields below
	// server is the start time of the server that the latest connection reached.
	server string
	// gone is closed to close the connections so far. It is nil if there has been none since.
	gone chan struct{}
}

// add takes in a new connection. If that has reached another server, the earlier ones are closed.
func (s *sockets) add(conn *pgconn.PgConn, server string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if server != s.server {
		s.closeAllLocked()
	}
	if s.server = server; s.gone == nil {
		s.gone = make(chan struct{})
	}
	socket, closed, gone := conn.Conn(), conn.CleanupDone(), s.gone
	go func() {
		select {
		case <-closed:
		case <-gone:
			_ = socket.Close() // whoever uses it learns of that, and connects again
		}
	}()
}

func (s *sockets) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeAllLocked()
}

func (s *sockets) closeAllLocked() {
	if s.gone != nil {
		close(s.gone)
		s.gone = nil
	}
}
