# Prometheus alert rules. They expect the scrape job to be named "seamwatch".
groups:
  - name: seamwatch
    rules:
      - alert: SeamwatchDown
        expr: up{job="seamwatch"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Check the shearer's power and the network."
      - alert: SeamwatchFault
        # By time, so that a fault that comes and goes is not missed.
        expr: sum without (state, reason) (rate(seamwatch_seconds_total{state="fault"}[5m])) > 0.2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a fault. Run seamwatch status there."
      - alert: SeamwatchHung
        expr: seamwatch_loop_idle_seconds > 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stopped deciding. Restart the service."
      - alert: SeamwatchThreadFailing
        expr: increase(seamwatch_thread_restarts_total[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The thread '{{ $labels.thread }}' of {{ $labels.instance }} keeps failing. See its journal."
      - alert: SeamwatchFewHeights
        # By travel, so that a parked shearer raises nothing. In a thick seam the marker counts.
        expr: |
          max without (contact) (increase(seamwatch_valid_meters_total[30m]))
            / (increase(seamwatch_travel_meters_total[30m]) > 50) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gave heights over less than half of the face. See seamwatch site report."
      - alert: SeamwatchNoPlc
        expr: |
          sum without (state, reason) (
            rate(seamwatch_seconds_total{reason=~"no_travel|plc_heartbeat_lost|arm_unknown"}[5m])
          ) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lacks the PLC's heartbeat, position or arm height."
      - alert: SeamwatchModbusDown
        expr: seamwatch_modbus_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.link }} link of {{ $labels.instance }} is down. Check its cable."
      - alert: SeamwatchWashLens
        expr: avg_over_time(seamwatch_flags{bit="wash_lens"}[15m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The lens of {{ $labels.instance }} needs washing."
      - alert: SeamwatchRecalibrate
        expr: avg_over_time(seamwatch_flags{bit="recalibrate"}[15m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The face at {{ $labels.instance }} has changed. Calibrate again."
      - alert: SeamwatchRecordingsLost
        expr: increase(seamwatch_recordings_lost_total[30m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep its log or clips. Check its disk."
