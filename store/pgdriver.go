package store

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// pgConnector makes pgx take and give the values that SQLite does, and marks
// the errors that come of a lost connection.
type pgConnector struct {
	driver.Connector
	patient *atomic.Bool
}

// outageError is a failure that connecting again may mend.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

func (c pgConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err == nil {
		return pgConn{conn.(*stdlib.Conn)}, nil
	}
	// Once a store has been open, any refusal may pass: PgBouncer has one code for a wrong password and for a server that is down.
	passing, err := whyNotConnected(err)
	if passing || c.patient.Load() {
		return nil, outageError{err}
	}
	return nil, err
}

// whyNotConnected shortens pgx's list of every address that it tried, with and without TLS.
func whyNotConnected(err error) (passing bool, reason error) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return hasState(err, lacksResources, startsOrStops), errors.New(refusal.Message)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false, fmt.Errorf("%w; check the host's name, and sslrootcert", untrusted)
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		text := failure.Unwrap().Error()
		return true, errors.New(text[strings.LastIndex(text, "\n")+1:])
	}
	return true, err
}

type pgConn struct{ *stdlib.Conn }

func (c pgConn) mark(err error) error {
	// A switchover has fenced this server, and the address may lead to another by now.
	if hasState(err, readOnly) {
		_ = c.Close() // it is of no more use either way
	}
	if err != nil && c.Conn.Conn().IsClosed() {
		return outageError{err}
	}
	return err
}

func (c pgConn) CheckNamedValue(argument *driver.NamedValue) error {
	_, isValuer := argument.Value.(driver.Valuer)
	plain, err := driver.DefaultParameterConverter.ConvertValue(argument.Value)
	if text, ok := plain.(string); ok {
		plain = escapeText(text)
	}
	if err == nil || isValuer {
		argument.Value = plain
		return err
	}
	return nil // pgx knows more types, such as slices
}

func (c pgConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, c.mark(err)
}

// QueryContext reads the whole answer, so that a read fails before any row has been scanned, or not at all.
func (c pgConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.mark(err)
	}
	answer := &pgRows{columns: rows.Columns()}
	for {
		row := make([]driver.Value, len(answer.columns))
		if err = rows.Next(row); err != nil {
			break
		}
		answer.rows = append(answer.rows, row)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is a lost connection
		return answer, rows.Close()
	}
	return nil, c.mark(errors.Join(err, rows.Close()))
}

func (c pgConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.Conn.BeginTx(ctx, options)
	return pgTx{tx, c}, c.mark(err)
}

type pgTx struct {
	driver.Tx
	conn pgConn
}

func (t pgTx) Commit() error { return t.conn.mark(t.Tx.Commit()) }

type pgRows struct {
	columns []string
	rows    [][]driver.Value
}

func (r *pgRows) Columns() []string { return r.columns }

func (r *pgRows) Close() error { return nil }

func (r *pgRows) Next(into []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for at, cell := range r.rows[0] {
		if text, ok := cell.(string); ok {
			cell = unescapeText(text)
		}
		into[at] = cell
	}
	r.rows[0], r.rows = nil, r.rows[1:]
	return nil
}
