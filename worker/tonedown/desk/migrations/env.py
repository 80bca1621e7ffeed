"""Alembic runs this, on the connection that `Database.migrate` gives it."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="tonedown_version", transactional_ddl=True)
context.run_migrations()
