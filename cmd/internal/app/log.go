package app

import (
	"context"
	"log/slog"

	"github.com/mandate-desk/mandate/domain"
)

// logEvent logs changes of authority and troubles. An operation's ordinary events are debug lines,
// since the journal has them and a busy agent would drown the rest.
func logEvent(logger *slog.Logger, event domain.Event) {
	switch e := event.(type) {
	case *domain.StepStuck:
		logger.Warn(e.Type(), "operation", e.Operation, "line", e.Step+1, "code", e.Code, "waitingFor", e.Detail)
	case *domain.StepReopened:
		logger.Warn(e.Type(), "operation", e.Operation, "line", e.Step+1)
	case *domain.DeskRestored:
		logger.Warn(e.Type(), "reason", e.Reason)
	case domain.OperationEvent:
		if logger.Enabled(context.Background(), slog.LevelDebug) {
			logger.Debug(e.Type(), "operation", e.Key())
		}
	case *domain.MandateGranted:
		logger.Info(e.Type(), "mandate", e.Grant.ID, "version", e.Grant.Version, "agent", e.Grant.Agent)
	case *domain.MandateEnded:
		logger.Info(e.Type(), "mandate", e.Mandate, "agent", e.Agent)
	case *domain.SignerSynced:
		if len(e.Refused) > 0 {
			logger.Warn(e.Type(), "refused", e.Refused)
		}
	default:
		logger.Info(e.Type())
	}
}
