# Run with: promtool test rules alerts_test.yml
# Each case is healthy for ten minutes and then goes wrong.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="mandate"}', values: 1x9 0x7}
    alert_rule_test:
      - {eval_time: 11m, alertname: MandateDeskDown, exp_alerts: []}
      - eval_time: 12m
        alertname: MandateDeskDown
        exp_alerts:
          - exp_labels: {job: mandate, severity: critical}
            exp_annotations: {summary: "The desk does not answer."}

  - interval: 1m
    input_series:
      - {series: 'mandate_journal_trouble{job="mandate"}', values: 0x9 1x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateJournalTrouble, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateJournalTrouble
        exp_alerts:
          - exp_labels: {job: mandate, severity: critical}
            exp_annotations: {summary: "The journal reports damage or a failed write."}

  - interval: 1m
    input_series:
      - {series: 'mandate_events_total{job="mandate",type="step.mismatched"}', values: 0x9 1x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateStepMismatched, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateStepMismatched
        exp_alerts:
          - exp_labels: {job: mandate, type: step.mismatched, severity: critical}
            exp_annotations: {summary: "A mined transaction did something other than its plan."}

  - interval: 1m
    input_series:
      - {series: 'mandate_events_total{job="mandate",type="step.conflict"}', values: 0x9 1x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateNonceConflict, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateNonceConflict
        exp_alerts:
          - exp_labels: {job: mandate, type: step.conflict, severity: critical}
            exp_annotations: {summary: "A transaction that the desk does not know has used the spending key."}

  - interval: 1m
    input_series:
      - {series: 'mandate_contradicted_steps{job="mandate"}', values: 0x9 1x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateSourcesContradict, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateSourcesContradict
        exp_alerts:
          - exp_labels: {job: mandate, severity: critical}
            exp_annotations: {summary: "RPC sources contradict each other about a step."}

  - interval: 1m
    input_series:
      - {series: 'mandate_signer_unsent_changes{job="mandate"}', values: 0x9 1x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: MandateSignerBehind, exp_alerts: []}
      - eval_time: 15m
        alertname: MandateSignerBehind
        exp_alerts:
          - exp_labels: {job: mandate, severity: critical}
            exp_annotations: {summary: "The signer lacks a grant, a revocation or a freeze."}

  - interval: 1m
    input_series:
      - {series: 'mandate_accepting_requests{job="mandate"}', values: 1x9 0x6}
    alert_rule_test:
      - {eval_time: 10m, alertname: MandateDiskFull, exp_alerts: []}
      - eval_time: 11m
        alertname: MandateDiskFull
        exp_alerts:
          - exp_labels: {job: mandate, severity: critical}
            exp_annotations: {summary: "New requests are refused for want of disk space."}

  - interval: 1m
    input_series:
      - {series: 'mandate_signer_up{job="mandate"}', values: 1x9 0x7}
    alert_rule_test:
      - {eval_time: 11m, alertname: MandateSignerDown, exp_alerts: []}
      - eval_time: 12m
        alertname: MandateSignerDown
        exp_alerts:
          - exp_labels: {job: mandate, severity: warning}
            exp_annotations: {summary: "The signer is locked or not running."}

  - interval: 1m
    input_series:
      - {series: 'mandate_signer_same_build{job="mandate"}', values: 1x9 0x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: MandateBuildNotTrusted, exp_alerts: []}
      - eval_time: 15m
        alertname: MandateBuildNotTrusted
        exp_alerts:
          - exp_labels: {job: mandate, severity: warning}
            exp_annotations: {summary: "Desk and signer do not both run the trusted build."}

  - interval: 1m
    input_series:
      - {series: 'mandate_stuck_steps{job="mandate"}', values: 0x9 2x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: MandateStepStuck, exp_alerts: []}
      - eval_time: 15m
        alertname: MandateStepStuck
        exp_alerts:
          - exp_labels: {job: mandate, severity: warning}
            exp_annotations: {summary: "A step cannot go on."}

  - interval: 1m
    input_series:
      - {series: 'mandate_journal_sync_seconds_bucket{job="mandate",le="0.5"}', values: 0+100x9 900x20}
      - {series: 'mandate_journal_sync_seconds_bucket{job="mandate",le="1"}', values: 0+100x30}
      - {series: 'mandate_journal_sync_seconds_bucket{job="mandate",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {eval_time: 19m, alertname: MandateSlowSync, exp_alerts: []}
      - eval_time: 20m
        alertname: MandateSlowSync
        exp_alerts:
          - exp_labels: {job: mandate, severity: warning}
            exp_annotations: {summary: "Changes wait over half a second for the disk."}

  - interval: 1m
    input_series:
      - {series: 'mandate_decisions_total{job="mandate",outcome="allowed",reason="WITHIN_MANDATE"}', values: 0+500x15}
      - {series: 'mandate_decisions_total{job="mandate",outcome="denied",reason="TOTAL_LIMIT"}', values: 0+1x9 70x5}
      - {series: 'mandate_decisions_total{job="mandate",outcome="denied",reason="FROZEN"}', values: 0x9 60x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateManyDenials, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateManyDenials
        exp_alerts:
          - exp_labels: {job: mandate, severity: warning}
            exp_annotations: {summary: "Over 100 requests were denied in ten minutes."}

  - interval: 1m
    input_series:
      - {series: 'mandate_budget_used_ratio{job="mandate",asset="USDC",network="base",rule="TOTAL_LIMIT"}', values: 0.799x9 0.8x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: MandateBudgetNearlyUsed, exp_alerts: []}
      - eval_time: 15m
        alertname: MandateBudgetNearlyUsed
        exp_alerts:
          - exp_labels: {job: mandate, asset: USDC, network: base, rule: TOTAL_LIMIT, severity: info}
            exp_annotations: {summary: "A mandate has used 80% of a limit."}

  - interval: 1m
    input_series:
      - {series: 'mandate_oldest_request_age_seconds{job="mandate"}', values: 86000x9 87000x5}
    alert_rule_test:
      - {eval_time: 9m, alertname: MandateRequestWaiting, exp_alerts: []}
      - eval_time: 10m
        alertname: MandateRequestWaiting
        exp_alerts:
          - exp_labels: {job: mandate, severity: info}
            exp_annotations: {summary: "A request has awaited approval for a day."}

  - interval: 1m
    input_series:
      - {series: 'mandate_frozen{job="mandate"}', values: 0x9 1x65}
    alert_rule_test:
      - {eval_time: 69m, alertname: MandateFrozen, exp_alerts: []}
      - eval_time: 70m
        alertname: MandateFrozen
        exp_alerts:
          - exp_labels: {job: mandate, severity: info}
            exp_annotations: {summary: "The desk has been frozen for an hour."}
