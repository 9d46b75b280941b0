"""What callers know of the supervisor: its operations, their answers, and the client."""
