"""The operations, and the socket that carries them."""
