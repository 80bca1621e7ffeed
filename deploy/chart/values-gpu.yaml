triton:
  gpus: 1
  resources:
    requests: { cpu: "8", memory: 12Gi }
    limits: { memory: 16Gi }
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
settings:
  TONEDOWN_BATCH_SIZE: 1024
  TONEDOWN_BATCH_BYTES: 262144
  TONEDOWN_TRITON_REQUEST_BYTES: 65536
  TONEDOWN_BATCH_WAIT_MS: 10
