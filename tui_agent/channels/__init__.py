"""Reaching the agent from elsewhere: modules, and WeChat."""
