"""The steps of a registration, each a function from one estimate to the next."""
