"""The folders that runs work in: preparing, setting up and removing them."""
