asyncapi: 3.0.0
info:
  title: Tonedown
  version: "1"
  description: The topics under their default names. Delivery is at least once; drop repeats by verdict_id.
defaultContentType: application/json
servers:
  local: { host: "127.0.0.1:9092", protocol: kafka }
channels:
  posts:
    address: posts
    messages:
      post: { payload: { $ref: schemas/post.json } }
  moderated:
    address: posts.moderated
    description: One verdict for every post, under the post's key and headers. A tombstone is forwarded.
    messages:
      verdict: { payload: { $ref: schemas/verdict.json } }
  flagged:
    address: posts.flagged
    description: Internal, from the classify agent to the rewrite agent.
    messages:
      flagged: { payload: { $ref: schemas/flagged.json } }
  rewrites:
    address: posts.rewrites
    description: One rewrite for every flagged post, under the post's key and headers. A tombstone is forwarded.
    messages:
      rewrite: { payload: { $ref: schemas/rewrite.json } }
  dead:
    address: posts.dead
    description: Records that are not posts, with their original key and bytes.
    messages:
      letter: { contentType: application/octet-stream, headers: { $ref: schemas/dead-headers.json } }
  feedback:
    address: posts.feedback
    description: What moderators and authors say of verdicts and rewrites, under the post's id.
    messages:
      feedback: { payload: { $ref: schemas/feedback.json } }
  outcomes:
    address: posts.outcomes
    description: Compacted. The current state of each held or ruled post, under its id. An erasure is a tombstone.
    messages:
      outcome: { payload: { $ref: schemas/outcome.json } }
  erasures:
    address: posts.erasures
    description: Compacted, and internal. What `tonedown erase` has erased.
    messages:
      erasure: { payload: { $ref: schemas/erasure.json } }
operations:
  readFeedback: { action: receive, channel: { $ref: "#/channels/feedback" } }
  readPosts: { action: receive, channel: { $ref: "#/channels/posts" } }
  publishVerdicts: { action: send, channel: { $ref: "#/channels/moderated" } }
  publishRewrites: { action: send, channel: { $ref: "#/channels/rewrites" } }
  publishDeadLetters: { action: send, channel: { $ref: "#/channels/dead" } }
  publishOutcomes: { action: send, channel: { $ref: "#/channels/outcomes" } }
  readErasures: { action: receive, channel: { $ref: "#/channels/erasures" } }
