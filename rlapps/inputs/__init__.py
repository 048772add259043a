"""Reads what users bring: tables, dates, graphs and Python files."""
