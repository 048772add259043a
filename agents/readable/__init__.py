"""Learners that distil another policy into one that a person can read."""
