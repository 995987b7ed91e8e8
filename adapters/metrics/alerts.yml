# Each alert has a runbook in docs/monitoring.md.
groups:
  - name: mandate
    rules:
      - alert: MandateDeskDown
        expr: up{job="mandate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The desk does not answer."}

      - alert: MandateJournalTrouble
        expr: mandate_journal_trouble == 1
        labels: {severity: critical}
        annotations: {summary: "The journal reports damage or a failed write."}

      - alert: MandateStepMismatched
        expr: increase(mandate_events_total{type="step.mismatched"}[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "A mined transaction did something other than its plan."}

      - alert: MandateNonceConflict
        expr: increase(mandate_events_total{type="step.conflict"}[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "A transaction that the desk does not know has used the spending key."}

      - alert: MandateSourcesContradict
        expr: mandate_contradicted_steps > 0
        labels: {severity: critical}
        annotations: {summary: "RPC sources contradict each other about a step."}

      - alert: MandateSignerBehind
        expr: mandate_signer_unsent_changes > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The signer lacks a grant, a revocation or a freeze."}

      - alert: MandateDiskFull
        expr: mandate_accepting_requests == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "New requests are refused for want of disk space."}

      - alert: MandateSignerDown
        expr: mandate_signer_up == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The signer is locked or not running."}

      - alert: MandateBuildNotTrusted
        expr: mandate_build_trusted == 0 or mandate_signer_same_build == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Desk and signer do not both run the trusted build."}

      - alert: MandateStepStuck
        expr: mandate_stuck_steps > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A step cannot go on."}

      - alert: MandateSlowSync
        expr: histogram_quantile(0.99, rate(mandate_journal_sync_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Changes wait over half a second for the disk."}

      - alert: MandateManyDenials
        expr: sum without (outcome, reason) (increase(mandate_decisions_total{outcome="denied"}[10m])) > 100
        labels: {severity: warning}
        annotations: {summary: "Over 100 requests were denied in ten minutes."}

      - alert: MandateBudgetNearlyUsed
        expr: mandate_budget_used_ratio >= 0.8
        for: 5m
        labels: {severity: info}
        annotations: {summary: "A mandate has used 80% of a limit."}

      - alert: MandateRequestWaiting
        expr: mandate_oldest_request_age_seconds > 86400
        labels: {severity: info}
        annotations: {summary: "A request has awaited approval for a day."}

      - alert: MandateFrozen
        expr: mandate_frozen == 1
        for: 60m
        labels: {severity: info}
        annotations: {summary: "The desk has been frozen for an hour."}
