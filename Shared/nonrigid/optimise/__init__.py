"""The cost of a transform's parameters, and its minimisation."""
