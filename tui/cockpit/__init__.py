"""The Cockpit screen: the plans as graphs, and every run as a live terminal."""
