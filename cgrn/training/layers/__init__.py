"""Ridge networks composed: eq. 19 of the memo, on the units of another such network."""
