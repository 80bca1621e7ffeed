services:
  triton:
    environment: { TONEDOWN_REQUIRE_GPU: "true" } # the host needs NVIDIA's driver 580 or later
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]
  classify:
    environment:
      TONEDOWN_BATCH_SIZE: 1024
      TONEDOWN_BATCH_WAIT_MS: 10
      TONEDOWN_BATCH_BYTES: 262144
      TONEDOWN_TRITON_REQUEST_BYTES: 65536
