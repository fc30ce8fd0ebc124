"""What runs in a hop: projection, k* and coefficients. Nothing here needs scikit-learn."""
