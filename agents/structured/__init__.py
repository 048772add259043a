"""Learners that use a task's structure: its stages, its places, or rules of safety."""
