"""Two checked images, made ready for registration, and the evidence that they give."""
