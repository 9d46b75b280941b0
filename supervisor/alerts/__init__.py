"""What needs the operator, and the receivers that tell them."""
