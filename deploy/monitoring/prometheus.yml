global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: tonedown
    dns_sd_configs: [{ names: [classify, rewrite], type: A, port: 9464 }]
  - job_name: api
    dns_sd_configs: [{ names: [api], type: A, port: 8470 }]
  - job_name: desk
    dns_sd_configs: [{ names: [desk], type: A, port: 8480 }]
  - job_name: triton
    dns_sd_configs: [{ names: [triton], type: A, port: 8002 }]
