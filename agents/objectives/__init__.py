"""Learners for a reward with several objectives."""
