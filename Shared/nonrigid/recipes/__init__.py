"""Which stages each preset runs, and with what."""
