"""What every other part needs: array types, errors, files, limits and scores."""
