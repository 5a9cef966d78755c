"""Networks with fewer centres than sites, at fixed places (eq. 15 of the memo)."""
