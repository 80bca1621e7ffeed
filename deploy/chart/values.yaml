# Build these from deploy/*.Dockerfile and push them to your registry.
images:
  worker: tonedown-worker:0.2.0
  triton: tonedown-triton:0.2.0
imagePullSecrets: []

brokers: kafka:9092
redisUrl: "off" # redis://host:6379/0; its password goes into the Secret
topic: posts
partitions: 12 # of the topics that are made, and the most replicas that scaling gives a role
createTopics: true
drainSeconds: 15 # the grace period follows from it

# Any other setting of docs/settings.md, for the workers. Those about models reach the model build too.
settings: {}

# A Secret of yours, mounted at /secrets. A key such as TONEDOWN_KAFKA_PASSWORD is that setting, unless `settings` has
# it too. Certificates go there as well: TONEDOWN_KAFKA_CA_FILE: /secrets/ca.crt
existingSecret: ""

policy: "" # the text of a policy file; running pods take up a change

classify:
  replicas: 2
  maxReplicas: 12
  lagPerReplica: 5000
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 512Mi }
rewrite:
  replicas: 1
  maxReplicas: 4
  lagPerReplica: 500
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 512Mi }

# The HTTP API, behind the Service <release>-api. It needs TONEDOWN_API_KEYS in the Secret, or else
# TONEDOWN_API_ALLOW_ANONYMOUS in `settings`.
api:
  replicas: 0
  maxReplicas: 0 # above `replicas`, it scales on its CPU
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 512Mi }

# The review queue, behind the Service <release>-desk. The Secret needs TONEDOWN_DESK_DB, the URL of your PostgreSQL,
# and TONEDOWN_MODERATOR_KEYS unless `settings` names a proxy's header. Set TONEDOWN_DESK_PUBLIC_URL in `settings`.
desk:
  replicas: 0
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 1Gi }

keda:
  enabled: false
  authenticationRef: "" # a TriggerAuthentication of yours, for TLS and SASL

triton:
  replicas: 2
  gpus: 0 # with 0, a pod sees none of its node's. A GPU needs NVIDIA's driver 580 or later
  spareGpu: false # with one free, a rollout starts each new pod before it stops an old one
  runtimeClassName: "" # often nvidia
  buildEnv: {} # for the model build alone, such as HTTPS_PROXY. A hub token goes into the Secret, as HF_TOKEN
  # download: each pod builds the models from the hub.
  # image: they are in the image (target with-models), as its build arguments chose them and whatever `settings` says.
  # claim: they are built once into the volume that `claim` names. The last two need no network afterwards.
  models: download
  claim: ""
  resources:
    # With TONEDOWN_LANGUAGES=en, 5Gi is enough.
    requests: { cpu: "4", memory: 7Gi } # the engines run a thread for each core requested
    limits: { memory: 10Gi }
  nodeSelector: {}
  tolerations: []
