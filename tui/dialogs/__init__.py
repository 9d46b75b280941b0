"""What opens over a screen: questions, the palette, the help and other pages."""
