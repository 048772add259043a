"""Sessions of users whose tastes are fitted to a table of ratings."""
