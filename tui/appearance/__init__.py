"""How a state looks and reads: its glyph, its style and its words."""
