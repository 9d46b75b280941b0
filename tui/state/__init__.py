"""The screens' copy of the supervisor's state, and the operator's place in it. It draws nothing."""
