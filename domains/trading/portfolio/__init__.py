"""A portfolio of any number of assets and cash, on a synthetic market or on a price history."""
