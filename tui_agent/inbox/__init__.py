"""The one queue of everything that waits for a decision, from any agent."""
