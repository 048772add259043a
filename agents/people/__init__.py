"""Learners from demonstrations and preferences."""
