"""The loop that every agent runs, and the crew of agents in a session."""
