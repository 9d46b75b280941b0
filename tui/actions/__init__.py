"""What several screens do, each action with its default keys, its refusal and its handler."""
