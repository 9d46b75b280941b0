"""Plans: their files, their graph, and how their steps move."""
