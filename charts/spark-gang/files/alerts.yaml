groups:
  - name: spark-gang
    rules:
      - alert: SparkGangDown
        expr: absent(up{job="spark-gang"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of spark-gang is up.
          description: Under failurePolicy Fail, Spark pods are being refused. Look at the Deployment's pods and their logs.

      - alert: SparkGangAdmissionsFailing
        expr: |
          sum by (namespace, job) (rate(spark_gang_admission_requests_total{job="spark-gang", result="error"}[5m]))
            / sum by (namespace, job) (rate(spark_gang_admission_requests_total{job="spark-gang"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of admissions fail."
          description: spark-gang cannot read what it needs from the API server. Its log names the request and the cause.

      - alert: SparkGangAdmissionsSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, job, le)
            (rate(spark_gang_admission_duration_seconds_bucket{job="spark-gang"}[5m]))) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The slowest admissions take {{ $value | humanizeDuration }}.
          description: Drivers wait for the API server. Check its latency, and spark_gang_api_requests_total for code 429.

      - alert: SparkGangRefusingRequests
        expr: sum by (namespace, job, reason) (rate(spark_gang_refused_total{job="spark-gang"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: spark-gang turns requests away ({{ $labels.reason }}).
          description: Add replicas if the load is the API server's. Otherwise limit the callers with networkPolicy.webhookFrom.

      - alert: SparkGangGroupWritesFailing
        expr: sum by (namespace, job) (rate(spark_gang_group_writes_total{job="spark-gang", result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: PodGroups cannot be written, so jobs may stay Pending.
          description: The log has the API server's answer. Check the scheduler's own admission webhook.

      - alert: SparkGangJobStuck
        # Every replica reports the same queues.
        expr: max by (namespace, job, scheduler, queue) (spark_gang_queue_jobs_stuck{job="spark-gang"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Stuck Spark jobs in {{ $labels.scheduler }}'s queue {{ $labels.queue }}: {{ $value }}."
          description: Waiting will not help. `spark-gang jobs -A` names each job and its cause, and so does the job's Waiting Event.

      - alert: SparkGangCacheStale
        expr: time() - spark_gang_watch_last_contact_timestamp_seconds{job="spark-gang"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} has heard nothing about {{ $labels.kind }} for {{ $value | humanizeDuration }}."
          description: Its watch is broken. Check its rights and its route to the API server.

      - alert: SparkGangCertificateExpiring
        expr: spark_gang_certificate_expiry_timestamp_seconds{job="spark-gang"} - time() < 6 * 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The certificate of {{ $labels.pod }} expires within six hours.
          description: It should have been renewed by now. The log says why it was not; if you supply the Secret, replace it.

      - alert: SparkGangCertificateNotLoading
        # The error series is born at 1, which increase() does not count.
        expr: |
          (
            increase(spark_gang_certificate_loads_total{job="spark-gang", result="error"}[30m]) > 0
            or (spark_gang_certificate_loads_total{job="spark-gang", result="error"} > 0
              unless spark_gang_certificate_loads_total{job="spark-gang", result="error"} offset 30m)
          )
          unless ignoring (result) increase(spark_gang_certificate_loads_total{job="spark-gang", result="ok"}[30m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} rejected a new certificate and still serves the old one."
          description: The log says what is wrong with the new pair.
