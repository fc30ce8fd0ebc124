"""Estimators on arrays. Import from the modules: decoding needs few of them, and starts sooner."""
