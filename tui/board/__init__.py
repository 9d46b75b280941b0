"""The Board screen: a card for each plan of every repository."""
