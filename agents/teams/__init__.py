"""Learners for several agents that act at once."""
