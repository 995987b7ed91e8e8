package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/mandate-desk/mandate/domain"
)

// failure is every error as it goes out.
type failure struct {
	Code    domain.Code `json:"code"`
	Message string      `json:"message" doc:"The cause and, where there is one, the remedy"`
	status  int
}

func (f *failure) Error() string { return f.Message }

// GetStatus implements huma.StatusError.
func (f *failure) GetStatus() int { return f.status }

func (f *failure) write(w http.ResponseWriter) {
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, f.status, f)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func refuse(status int, code domain.Code, format string, args ...any) *failure {
	return &failure{Code: code, Message: fmt.Sprintf(format, args...), status: status}
}

// statuses holds the codes that are not a conflict with the desk's state.
var statuses = map[domain.Code]int{
	domain.InvalidInput:            http.StatusBadRequest,
	domain.LimitExceeded:           http.StatusUnprocessableEntity,
	domain.NotFound:                http.StatusNotFound,
	domain.Unauthorized:            http.StatusForbidden,
	domain.SignatureRequired:       http.StatusForbidden,
	domain.SigningRouteUnavailable: http.StatusServiceUnavailable,
	domain.SourceUnavailable:       http.StatusServiceUnavailable,
	domain.DeskUnavailable:         http.StatusServiceUnavailable,
	domain.Internal:                http.StatusInternalServerError,
}

func failureOf(err error) *failure {
	cause := domain.AsError(err)
	return &failure{Code: cause.Code, Message: cause.Message, status: cmp.Or(statuses[cause.Code], http.StatusConflict)}
}

// huma makes its own errors through this variable.
func init() { huma.NewError = humaFailure }

func humaFailure(status int, message string, causes ...error) huma.StatusError {
	const causesShown = 5
	var details []string
	for _, cause := range causes[:min(len(causes), causesShown)] {
		if detail, ok := cause.(*huma.ErrorDetail); ok { //nolint:errorlint // never wrapped
			details = append(details, domain.Quote(detail.Location)+": "+detail.Message)
		} else if cause != nil {
			details = append(details, cause.Error())
		}
	}
	f := &failure{Code: domain.InvalidInput, Message: cmp.Or(strings.Join(details, "; "), message), status: status}
	f.Message = strings.TrimPrefix(f.Message, `"body": `)
	switch {
	case strings.HasPrefix(f.Message, huma.ErrUnknownContentType.Error()):
		f.status, f.Message = http.StatusUnsupportedMediaType, "send the body with Content-Type: application/json"
	case status == http.StatusRequestEntityTooLarge:
		f.Code = domain.LimitExceeded
	case status == http.StatusUnprocessableEntity:
		f.status = http.StatusBadRequest
	case status >= http.StatusInternalServerError:
		f.Code = domain.Internal
	}
	return f
}
