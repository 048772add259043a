"""Learners that need only a log of decisions."""
