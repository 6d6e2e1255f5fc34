"""Transit missions by name, and a user's own from its settings."""
