"""Logged decisions: writing them, reading them, and estimating what another policy would have earned."""
