apiVersion: v2
name: tonedown
description: Verdicts and civil rewrites for posts in Kafka. Kafka and Redis are your own.
version: 0.1.0
appVersion: 0.1.0
