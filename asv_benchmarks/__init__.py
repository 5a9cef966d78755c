"""Time, peak memory and error across commits, for airspeed velocity."""
