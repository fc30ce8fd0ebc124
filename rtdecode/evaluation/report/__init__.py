"""Reports: their parts, charts and sections, and writing them as a page or as files."""
