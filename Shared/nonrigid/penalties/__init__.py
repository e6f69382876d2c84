"""What keeps a spline plausible. Each gives the cost of its coefficients, and the gradient."""
