package workspace

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/mandate-desk/mandate/domain"
	"github.com/mandate-desk/mandate/domain/desk"
	"github.com/mandate-desk/mandate/verification/evidence"
	"github.com/mandate-desk/mandate/verification/statement"
)

// attachment sets its headers at the first byte, so that a refusal before it can still be a page.
type attachment struct {
	w          http.ResponseWriter
	name, kind string
	begun      bool
}

func (a *attachment) Write(data []byte) (int, error) {
	if !a.begun {
		a.w.Header().Set("Content-Type", a.kind)
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
		a.begun = true
	}
	return a.w.Write(data)
}

func (v *visit) download(name, kind string, write func(io.Writer) error) error {
	file := &attachment{w: v.w, name: name, kind: kind}
	err := write(file)
	if err != nil && file.begun {
		slog.Warn("a download was cut short", "file", name, "error", err)
		panic(http.ErrAbortHandler) // the browser must not keep half a file as if it were whole
	}
	return err
}

func fileName(key domain.OperationKey) string {
	return strings.NewReplacer("/", "-", ":", "-").Replace(string(key))
}

func (ws *Workspace) downloadEvidence(v *visit) error {
	key := v.operationKey()
	return v.download("evidence-"+fileName(key)+".zip", "application/zip", func(w io.Writer) error { return evidence.WriteZip(w, ws.Journal, key) })
}

func (ws *Workspace) downloadPeriod(v *visit) error {
	dates := statement.Dates{Month: v.field("month"), From: v.field("from"), To: v.field("until"), Timezone: v.field("timezone")}
	period, err := dates.Period(ws.Desk.Clock())
	switch ctx := v.r.Context(); {
	case err != nil:
	case v.field("kind") == "evidence":
		err = v.download("evidence-"+period.Name()+".zip", "application/zip", func(w io.Writer) error {
			return evidence.WritePeriodZip(ctx, w, ws.Journal, period.From, period.To)
		})
	default:
		err = v.download("statement-"+period.Name()+".csv", "text/csv; charset=utf-8", func(w io.Writer) error {
			return statement.Write(ctx, w, ws.Desk, ws.Journal, period)
		})
	}
	if err != nil {
		return v.again(err, ws.showExport)
	}
	return nil
}

func (ws *Workspace) showExport(v *visit) error {
	today := ws.Desk.Clock().Std()
	return v.show("export", "Statements", struct{ From, Until string }{
		cmp.Or(v.field("from"), today.Format("2006-01")+"-01"), cmp.Or(v.field("until"), today.Format("2006-01-02")),
	})
}

type healthPage struct {
	Findings []desk.Finding // the worst first
	Pending  bool
}

func (ws *Workspace) showHealth(v *visit) error {
	page := healthPage{Pending: ws.Doctor != nil && !v.patient()}
	if ws.Doctor != nil && v.patient() {
		ctx, cancel := context.WithTimeout(v.r.Context(), sourcePatience)
		defer cancel()
		page.Findings = ws.Doctor(ctx)
		order := []desk.Level{desk.LevelFailure, desk.LevelWarning, desk.LevelOK}
		slices.SortStableFunc(page.Findings, func(a, b desk.Finding) int { return slices.Index(order, a.Level) - slices.Index(order, b.Level) })
	}
	return v.show("health", "Health", page)
}
