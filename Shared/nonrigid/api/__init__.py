"""The public functions that register and train, and what they return."""
