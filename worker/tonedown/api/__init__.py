"""The HTTP routes: our own, and drop-ins for OpenAI's moderation and for Perspective."""
