# For `promtool test rules`: the rules of docs/monitoring.md, on a sick machine and on others.
rule_files: [rules.yml]
tests:
  - name: each alert fires for its trouble, and only there
    interval: 1m
    input_series:
      - { series: 'up{job="lessor",instance="gone"}', values: 0x130 }
      - { series: 'up{job="lessor",instance="well"}', values: 1x130 }

      - { series: 'lessor_ready{instance="sick"}', values: 0x130 }
      - { series: 'lessor_maintenance{instance="sick"}', values: 0x130 }
      - { series: 'lessor_device_faulty{instance="sick"}', values: 1x130 }
      - { series: 'lessor_device_sample_age_seconds{instance="sick",index="0"}', values: 0+60x130 }
      - { series: 'lessor_devices{instance="sick",state="occupied"}', values: 1x130 }
      - { series: 'lessor_device_leases{instance="sick"}', values: 1x130 }
      - { series: 'lessor_device_utilization_ratio{instance="sick"}', values: 0x130 }
      - { series: 'lessor_queue_longest_wait_seconds{instance="sick"}', values: 10000+60x130 }
      - { series: 'lessor_commit_duration_seconds_bucket{instance="sick",le="0.5"}', values: 0x130 }
      - { series: 'lessor_commit_duration_seconds_bucket{instance="sick",le="1.0"}', values: 0+9x130 }
      - { series: 'lessor_commit_duration_seconds_bucket{instance="sick",le="+Inf"}', values: 0+9x130 }

      - { series: 'lessor_ready{instance="well"}', values: 1x130 }
      - { series: 'lessor_device_faulty{instance="well"}', values: 0x130 }
      - { series: 'lessor_device_sample_age_seconds{instance="well",index="0"}', values: 1x130 }
      - { series: 'lessor_devices{instance="well",state="leased"}', values: 8x130 }
      - { series: 'lessor_device_leases{instance="well"}', values: 1x130 }
      - { series: 'lessor_device_utilization_ratio{instance="well"}', values: 0x60 0.9 0x68 }
      - { series: 'lessor_queue_longest_wait_seconds{instance="well"}', values: 0+60x130 }
      - { series: 'lessor_commit_duration_seconds_bucket{instance="well",le="0.5"}', values: 0+9x130 }
      - { series: 'lessor_commit_duration_seconds_bucket{instance="well",le="+Inf"}', values: 0+9x130 }

      - { series: 'lessor_ready{instance="in-maintenance"}', values: 0x130 }
      - { series: 'lessor_maintenance{instance="in-maintenance"}', values: 1x130 }
      - { series: 'lessor_device_sample_age_seconds{instance="in-maintenance",index="0"}', values: 0+60x130 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 125m
        exp_samples:
          - { labels: '{alertname="LessorDown",instance="gone"}', value: 1 }
          - { labels: '{alertname="LessorCannotGrant",instance="sick"}', value: 1 }
          - { labels: '{alertname="GpuFaulty",instance="sick"}', value: 1 }
          - { labels: '{alertname="GpuNotSampled",instance="sick"}', value: 1 }
          - { labels: '{alertname="GpuInUseWithNoLease",instance="sick"}', value: 1 }
          - { labels: '{alertname="GpuLeasedButIdle",instance="sick"}', value: 1 }
          - { labels: '{alertname="LongWaitForGpus",instance="sick"}', value: 1 }
          - { labels: '{alertname="LessorDiskSlow",instance="sick"}', value: 1 }
