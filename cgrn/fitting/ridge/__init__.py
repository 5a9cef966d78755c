"""Sums of functions of one learned direction each (eq. 19 to 21 of the memo)."""
