"""Learners that fit a model of the world, and plan or train in it."""
