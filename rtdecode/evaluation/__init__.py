"""How well a model decodes a recording, and the report that shows it."""
