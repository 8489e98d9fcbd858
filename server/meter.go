package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
	"github.com/terrace/terrace/store"
)

// meter logs and counts requests and runs.
type meter struct {
	set *metrics.Set
	log *slog.Logger
	// answering includes the connections that were taken over, of which http.Server loses sight.
	answering sync.RWMutex
}

func newMeter(s *store.Store, manager *runs.Manager, log *slog.Logger) *meter {
	m := &meter{set: metrics.NewSet(), log: log}
	m.set.NewGauge("terrace_runs_active", func() float64 { return float64(manager.Active()) })
	m.set.NewGauge("terrace_approvals_pending", func() float64 {
		pending, _ := s.CountPendingApprovals() // /healthz tells of a store that cannot be read
		return float64(pending)
	})
	manager.OnEnd(m.countRun)
	return m
}

func (m *meter) countRun(r *runs.Run, ended engine.Outcome) {
	report := ended.Report
	if report == nil {
		return
	}
	m.set.GetOrCreateCounter(fmt.Sprintf("terrace_runs_total{action=%q,status=%q}", r.Order.Action, report.Status)).Inc()
	m.set.GetOrCreatePrometheusHistogramExt("terrace_run_duration_seconds", metrics.ExponentialBuckets(0.25, 4, 9)).Update(ended.Took.Seconds())
	m.log.Info("run ended", "execution", report.ExecutionID, "deployment", report.DeploymentID, "workflow", report.WorkflowID,
		"status", report.Status, "by", r.Who, "seconds", ended.Took.Seconds())
}

func (m *meter) serve(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}

// around logs a read only at the debug level, and never a query, which may hold a user's values.
func (m *meter) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.answering.RLock()
		defer m.answering.RUnlock()
		began, visit, answer := time.Now(), access.Visit{}, &answer{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(answer, r.WithContext(access.Noting(r.Context(), &visit)))
		took := time.Since(began).Seconds()
		m.set.GetOrCreateCounter(fmt.Sprintf(`terrace_http_requests_total{route=%q,status="%d"}`, visit.Pattern, answer.status)).Inc()
		m.set.GetOrCreatePrometheusHistogram("terrace_http_request_duration_seconds").Update(took)
		level := slog.LevelInfo
		if r.Method == http.MethodGet && answer.status < http.StatusBadRequest {
			level = slog.LevelDebug
		}
		m.log.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", answer.status,
			"by", visit.Name, "from", r.RemoteAddr, "seconds", took)
	})
}

// wait returns when no request is being answered, or ctx ends.
func (m *meter) wait(ctx context.Context) {
	ctx, quiet := context.WithCancel(ctx)
	go func() {
		m.answering.Lock()
		defer m.answering.Unlock()
		quiet()
	}()
	<-ctx.Done()
}

// answer notes the status, and gives each write a time limit.
type answer struct {
	http.ResponseWriter
	status int
}

func (a *answer) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(data []byte) (int, error) {
	_ = http.NewResponseController(a.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTime)) // a test's recorder has none
	return a.ResponseWriter.Write(data)
}

// Flush implements [http.Flusher].
func (a *answer) Flush() { _ = http.NewResponseController(a.ResponseWriter).Flush() } // the next write fails too

// Unwrap serves [http.ResponseController].
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
