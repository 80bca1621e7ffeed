"""The review queue: a third agent that keeps held posts and rulings in a database, with the moderators' page."""
